// Division, roots, exponentials and logarithms, for float, and for double where REAL is F64.
#ifndef MATH_EXPONENTIAL
#define MATH_EXPONENTIAL
float math_div(float a, float b) { return a / b; }
float math_sqrt(float x) { return sqrt(x); }
float math_rsqrt(float x) { return inversesqrt(x); }
float math_exp(float x) { return exp(x); }
float math_log(float x) { return log(x); }
float math_log1p(float x) { return log(1 + x); }
float math_pow(float x, float y) { return y == 2 ? x * x : pow(x, y); }
#if REAL == F64
double math_div(double a, double b) { return a / b; }
double math_sqrt(double x) { return sqrt(x); }
double math_rsqrt(double x) { return inversesqrt(x); }
double math_exp(double x) { return exp(float(x)); }
double math_log(double x) { return log(float(x)); }
double math_log1p(double x) { return log(float(1 + x)); }
double math_pow(double x, double y) { return y == 2 ? x * x : pow(float(x), float(y)); }
#endif
#endif
