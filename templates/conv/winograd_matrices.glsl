// Winograd's F(TILE, 3): results = kForResults x ((kForWeights x taps) .* (kForImage x pixels)).

const int kSpan = TILE + 2;

#if TILE == 2
// Interpolation at 0, 1, -1 and infinity.
const float kForImage[kSpan][kSpan] = {
    {-1, 0, 1, 0},
    {0, 1, 1, 0},
    {0, -1, 1, 0},
    {0, -1, 0, 1},
};
const float kForWeights[kSpan][3] = {
    {-1, 0, 0},
    {0.5, 0.5, 0.5},
    {0.5, -0.5, 0.5},
    {0, 0, 1},
};
const float kForResults[TILE][kSpan] = {
    {1, 1, 1, 0},
    {0, 1, -1, 1},
};
#else
// At 0, 1, -1, 2, -1/2 and infinity, which rounds less than the usual -2 does.
const float kForImage[kSpan][kSpan] = {
    {1, 1.5, -2, -1.5, 1, 0},
    {0, -1, -2.5, -0.5, 1, 0},
    {0, 1, 0.5, -2.5, 1, 0},
    {0, -0.5, -1, 0.5, 1, 0},
    {0, 2, -1, -2, 1, 0},
    {0, 1, 1.5, -2, -1.5, 1},
};
const float kForWeights[kSpan][3] = {
    {1, 0, 0},
    {-1.0 / 3, -1.0 / 3, -1.0 / 3},
    {1.0 / 3, -1.0 / 3, 1.0 / 3},
    {1.0 / 15, 2.0 / 15, 4.0 / 15},
    {-16.0 / 15, 8.0 / 15, -4.0 / 15},
    {0, 0, 1},
};
const float kForResults[TILE][kSpan] = {
    {1, 1, 1, 1, 1, 0},
    {0, 1, -1, 2, -0.5, 0},
    {0, 1, 1, 4, 0.25, 0},
    {0, 1, -1, 8, -0.125, 1},
};
#endif
