// Minimax polynomials. tools/fit_polynomials.py writes this file, and has their intervals.

// Of order 0: I(x) = exp(x) P(16 / x - 1) / sqrt(x)
MATH_POLYNOMIAL(math_i0_polynomial, Float[](Float(3.26489e-11lf), Float(-1.52387391e-10lf), Float(-2.61331885e-10lf),
      Float(9.94273754e-10lf), Float(1.062607212e-09lf), Float(-2.977725083e-09lf), Float(-3.081610617e-09lf),
      Float(5.243721926e-09lf), Float(7.295409079e-09lf), Float(-4.342539124e-09lf), Float(-1.3306523451e-08lf),
      Float(-7.084890414e-09lf), Float(7.52844486e-09lf), Float(2.1615856853e-08lf), Float(3.9329965126e-08lf),
      Float(8.8714268831e-08lf), Float(2.97359498138e-07lf), Float(1.483848045135e-06lf), Float(1.1143033805552e-05lf),
      Float(0.000136216074380625lf), Float(0.003360551983667686lf), Float(0.4021765094450081lf)))
// Of order 0: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
MATH_POLYNOMIAL(math_k0_polynomial, Float[](Float(1.351576306e-09lf), Float(-1.647293347e-09lf),
      Float(-5.758057662e-09lf), Float(6.057115331e-09lf), Float(1.3403397917e-08lf), Float(-1.336102488e-08lf),
      Float(-1.4922532452e-08lf), Float(1.1135739813e-08lf), Float(2.0104870039e-08lf), Float(-2.2486750332e-08lf),
      Float(1.5442567986e-08lf), Float(-4.2094640287e-08lf), Float(1.01905771651e-07lf), Float(-2.1506737183e-07lf),
      Float(4.76859228164e-07lf), Float(-1.115568379096e-06lf), Float(2.741369737381e-06lf),
      Float(-7.148712167623e-06lf), Float(2.0054505117123e-05lf), Float(-6.1674174647961e-05lf),
      Float(0.000213940678774895lf), Float(-0.000877321993413145lf), Float(0.00464260857928777lf),
      Float(-0.03892810650052386lf), Float(1.2085585393824039lf)))
// Of order 0: Hankel's P(x) = P(32 / x^2 - 1)
MATH_POLYNOMIAL(math_p0_polynomial, Float[](Float(-5.1163179e-11lf), Float(5.8267322e-11lf), Float(1.62507308e-10lf),
      Float(-1.4714895e-10lf), Float(-3.14316563e-10lf), Float(2.94290109e-10lf), Float(1.48134449e-10lf),
      Float(4.9411876e-11lf), Float(-6.60958063e-10lf), Float(1.242342421e-09lf), Float(-2.717583127e-09lf),
      Float(7.168970074e-09lf), Float(-2.0544170789e-08lf), Float(6.6022637272e-08lf), Float(-2.48089764503e-07lf),
      Float(1.154068103892e-06lf), Float(-7.323875245474e-06lf), Float(7.6304615484355e-05lf),
      Float(-0.002016182192122298lf), Float(0.9978986884929593lf)))
// Of order 0: Hankel's Q(x) = P(32 / x^2 - 1) / x
MATH_POLYNOMIAL(math_q0_polynomial, Float[](Float(-3.34885629e-10lf), Float(3.53519834e-10lf),
      Float(1.214636101e-09lf), Float(-1.06358632e-09lf), Float(-2.339024843e-09lf), Float(1.955431207e-09lf),
      Float(1.908384927e-09lf), Float(-8.68747356e-10lf), Float(-2.774922322e-09lf), Float(3.589817975e-09lf),
      Float(-5.35290796e-09lf), Float(1.3174499338e-08lf), Float(-3.284895804e-08lf), Float(8.6489007747e-08lf),
      Float(-2.53276817831e-07lf), Float(8.48159246543e-07lf), Float(-3.396093741752e-06lf),
      Float(1.7509305394214e-05lf), Float(-0.000132729964792914lf), Float(0.001950370365077961lf),
      Float(-0.12289474867730833lf)))
// Of order 1: I(x) = exp(x) P(16 / x - 1) / sqrt(x)
MATH_POLYNOMIAL(math_i1_polynomial, Float[](Float(-3.0312653e-11lf), Float(1.59572097e-10lf), Float(2.4597333e-10lf),
      Float(-1.044324139e-09lf), Float(-1.02049596e-09lf), Float(3.145991595e-09lf), Float(3.038199579e-09lf),
      Float(-5.612153093e-09lf), Float(-7.407168616e-09lf), Float(4.86844167e-09lf), Float(1.3940551689e-08lf),
      Float(7.085698369e-09lf), Float(-8.403740732e-09lf), Float(-2.3444233156e-08lf), Float(-4.3132952205e-08lf),
      Float(-1.00004618898e-07lf), Float(-3.48385245518e-07lf), Float(-1.834910632551e-06lf),
      Float(-1.5038547213979e-05lf), Float(-0.000219235763822091lf), Float(-0.009749577193235574lf),
      Float(0.3893984590258723lf)))
// Of order 1: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
MATH_POLYNOMIAL(math_k1_polynomial, Float[](Float(-1.476733711e-09lf), Float(1.806150412e-09lf),
      Float(6.274544325e-09lf), Float(-6.617945271e-09lf), Float(-1.4625961272e-08lf), Float(1.4640863157e-08lf),
      Float(1.6178228566e-08lf), Float(-1.201771621e-08lf), Float(-2.2238589452e-08lf), Float(2.5267191433e-08lf),
      Float(-1.8462937009e-08lf), Float(4.95662006e-08lf), Float(-1.19766007104e-07lf), Float(2.55651591018e-07lf),
      Float(-5.73877454983e-07lf), Float(1.361039346856e-06lf), Float(-3.401485131658e-06lf),
      Float(9.060947469483e-06lf), Float(-2.6134528448425e-05lf), Float(8.3486246397267e-05lf),
      Float(-0.000306226689819115lf), Float(0.001375908408331465lf), Float(-0.008734853795302477lf),
      Float(0.13315330036563658lf), Float(1.3970089271126294lf)))
// Of order 1: Hankel's P(x) = P(32 / x^2 - 1)
MATH_POLYNOMIAL(math_p1_polynomial, Float[](Float(5.428593e-11lf), Float(-6.1970248e-11lf), Float(-1.72052072e-10lf),
      Float(1.55986002e-10lf), Float(3.33546989e-10lf), Float(-3.13564085e-10lf), Float(-1.53816297e-10lf),
      Float(-5.8991873e-11lf), Float(7.17113327e-10lf), Float(-1.360282641e-09lf), Float(3.001281264e-09lf),
      Float(-7.964630488e-09lf), Float(2.3010658794e-08lf), Float(-7.47655243e-08lf), Float(2.85247861066e-07lf),
      Float(-1.357488102093e-06lf), Float(8.951372582186e-06lf), Float(-0.000100895929619601lf),
      Float(0.003425880491230042lf), Float(1.0035374816893907lf)))
// Of order 1: Hankel's Q(x) = P(32 / x^2 - 1) / x
MATH_POLYNOMIAL(math_q1_polynomial, Float[](Float(3.54116101e-10lf), Float(-3.74609495e-10lf),
      Float(-1.282528571e-09lf), Float(1.124714816e-09lf), Float(2.471926805e-09lf), Float(-2.072336746e-09lf),
      Float(-2.006241117e-09lf), Float(9.0224456e-10lf), Float(2.968721932e-09lf), Float(-3.882369196e-09lf),
      Float(5.87284701e-09lf), Float(-1.4481615316e-08lf), Float(3.6282131283e-08lf), Float(-9.6233101519e-08lf),
      Float(2.84449420618e-07lf), Float(-9.64563583375e-07lf), Float(3.932580751088e-06lf),
      Float(-2.0863336268693e-05lf), Float(0.000166697553676634lf), Float(-0.00278486665332786lf),
      Float(0.3720222311849251lf)))
// Of order 1/3: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
MATH_POLYNOMIAL(math_k_third_polynomial, Float[](Float(-9.55321218e-10lf), Float(1.188568662e-09lf),
      Float(3.766918222e-09lf), Float(-3.984069158e-09lf), Float(-8.519695569e-09lf), Float(8.685246571e-09lf),
      Float(8.138926377e-09lf), Float(-5.341144604e-09lf), Float(-1.3647365157e-08lf), Float(1.7672353313e-08lf),
      Float(-2.0116571826e-08lf), Float(4.7747521308e-08lf), Float(-1.10121882097e-07lf), Float(2.44529956651e-07lf),
      Float(-5.70117237064e-07lf), Float(1.403711617195e-06lf), Float(-3.66964160671e-06lf),
      Float(1.0326065040871e-05lf), Float(-3.1888705120993e-05lf), Float(0.000111292890153345lf),
      Float(-0.000460884664139812lf), Float(0.002485194550579018lf), Float(-0.0219453115451296lf),
      Float(1.2282631434714515lf)))
// Of order 1/3: Hankel's P(x) = P(32 / x^2 - 1)
MATH_POLYNOMIAL(math_p_third_polynomial, Float[](Float(3.4261711e-11lf), Float(-4.0578886e-11lf),
      Float(-9.6225143e-11lf), Float(8.6579388e-11lf), Float(1.89752343e-10lf), Float(-1.93445798e-10lf),
      Float(-1.6810909e-11lf), Float(-1.59320312e-10lf), Float(6.52223263e-10lf), Float(-1.442335081e-09lf),
      Float(3.618099066e-09lf), Float(-1.0386549727e-08lf), Float(3.3472412448e-08lf), Float(-1.25985503627e-07lf),
      Float(5.87531061392e-07lf), Float(-3.744337173537e-06lf), Float(3.9347064945136e-05lf),
      Float(-0.001067187117239456lf), Float(0.9988889579747136lf)))
// Of order 1/3: Hankel's Q(x) = P(32 / x^2 - 1) / x
MATH_POLYNOMIAL(math_q_third_polynomial, Float[](Float(2.11873031e-10lf), Float(-2.31707679e-10lf),
      Float(-6.96422401e-10lf), Float(6.14721147e-10lf), Float(1.306564094e-09lf), Float(-1.148979753e-09lf),
      Float(-7.88827255e-10lf), Float(1.0186379e-10lf), Float(2.039670908e-09lf), Float(-3.364473536e-09lf),
      Float(6.566955502e-09lf), Float(-1.6429978298e-08lf), Float(4.3781421108e-08lf), Float(-1.28309870502e-07lf),
      Float(4.30180750979e-07lf), Float(-1.72593367904e-06lf), Float(8.926581578396e-06lf),
      Float(-6.8060039307675e-05lf), Float(0.001013994954398452lf), Float(-0.06835110556506976lf)))
// The positive nodes of Gauss and Legendre's rule from -1/2 to 1/2, with their weights
const Float2 kMathGaussRule[] = {
  Float2(0.021509099236854304lf, 0.042991637835197376lf), Float2(0.0643680519046924lf, 0.04267334286966931lf),
      Float2(0.1067504461584328lf, 0.042039109489830966lf), Float2(0.14834249767201413lf, 0.04109363335216985lf),
      Float2(0.18883627355984461lf, 0.0398439144560358lf), Float2(0.22793197221671013lf, 0.038299205322935334lf),
      Float2(0.2653401429631226lf, 0.03647094250282653lf), Float2(0.3007838290679903lf, 0.034372661917868225lf),
      Float2(0.3340006182927605lf, 0.03201989867750774lf), Float2(0.36474458579677826lf, 0.02943007212266241lf),
      Float2(0.3927881150661033lf, 0.02662235698887996lf), Float2(0.41792358349623765lf, 0.02361754174513299lf),
      Float2(0.4399649004451986lf, 0.020437875461822446lf), Float2(0.45874888725782953lf, 0.017106905385153616lf),
      Float2(0.4741364921997538lf, 0.01364931074928439lf), Float2(0.486013845524849lf, 0.010090757648867736lf),
      Float2(0.4942932394511061lf, 0.006457973642032787lf), Float2(0.4989152312420429lf, 0.0027828598321225227lf)};
