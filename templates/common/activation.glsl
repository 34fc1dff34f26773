// Activations that keep NaN and never overflow, which GLSL's max and tanh do not promise.
// ACTIVATION follows vktune::Activation.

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

// The normal distribution function, by Abramowitz and Stegun's 7.1.26. The absolute error is under 1e-7.
float normal_cdf(float x) {
  const float z = abs(x) * 0.70710678;
  const float t = 1 / (1 + 0.3275911 * z);
  const float polynomial = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
  const float tail = 0.5 * t * polynomial * exp(-z * z);
  return x < 0 ? tail : 1 - tail;
}

float activate(float x) {
#if ACTIVATION == 1
  return x < 0 ? 0 : x;
#elif ACTIVATION == 2
  return x * normal_cdf(x);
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
