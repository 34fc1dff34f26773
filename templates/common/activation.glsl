// Activations that keep NaN and never overflow, which GLSL's max and tanh do not promise.
// ACTIVATION follows vktune::Activation.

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
#if ACTIVATION == 1
  return x < 0 ? 0 : x;
#elif ACTIVATION == 2
  return x * math_ndtr(x);
#elif ACTIVATION == 3
  return x * sigmoid(1.59576912 * (x + 0.044715 * x * x * x));
#elif ACTIVATION == 4
  return x * sigmoid(x);
#elif ACTIVATION == 5
  return sigmoid(x);
#elif ACTIVATION == 6
  return hyperbolic_tangent(x);
#else
  return x;
#endif
}
