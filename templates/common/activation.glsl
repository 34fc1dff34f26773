// Activations that keep NaN and never overflow, which GLSL's max and tanh do not promise.

#include "math/ndtr.glsl"

float sigmoid(float x) {
  const float decay = exp(-abs(x));
  return (x >= 0 ? 1 : decay) / (1 + decay);
}

float hyperbolic_tangent(float x) {
  const float square = x * x;
  // Near zero the exponential form cancels, so take the Taylor series.
  const float series = x + x * square * (-1.0 / 3 + square * (2.0 / 15 + square * (-17.0 / 315 + square * 62 / 2835)));
  const float decay = exp(-2 * abs(x));
  const float magnitude = (1 - decay) / (1 + decay);
  return abs(x) < 0.25 ? series : x < 0 ? -magnitude : magnitude;
}

float activate(float x) {
#if ACTIVATION == NONE
  return x;
#elif ACTIVATION == RELU
  return x < 0 ? 0 : x;
#elif ACTIVATION == GELU
  return x * math_ndtr(x);
#elif ACTIVATION == GELU_TANH
  return x * sigmoid(1.59576912 * (x + 0.044715 * x * x * x));
#elif ACTIVATION == SILU
  return x * sigmoid(x);
#elif ACTIVATION == SIGMOID
  return sigmoid(x);
#elif ACTIVATION == TANH
  return hyperbolic_tangent(x);
#endif
}
