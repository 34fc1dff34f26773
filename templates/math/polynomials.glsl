// Minimax polynomials. tools/fit_polynomials.py writes this file, and has their intervals.

// exp(x) = 1 + x + x^2 P(x)
precise float math_exp_polynomial(float x) {
  return fma(fma(fma(fma(1.39460765e-03, x, 8.36638392e-03), x, 4.16662894e-02), x, 1.66665452e-01),
      x, 5.00000006e-01);
}
// sinh(x) = x + x^3 P(x^2)
precise float math_sinh_polynomial(float x) {
  return fma(fma(2.03774010e-04, x, 8.33021148e-03), x, 1.66667182e-01);
}
// 2 atanh(x) = 2 x + x^3 P(x^2)
precise float math_log_polynomial(float x) {
  return fma(fma(2.98745886e-01, x, 3.99774437e-01), x, 6.66667771e-01);
}
// 2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2), to 11 more bits
precise float math_long_log_polynomial(float x) {
  return fma(fma(2.34211677e-01, x, 2.85470299e-01), x, 4.00001531e-01);
}
// sin(x) = x + x^3 P(x^2)
precise float math_sin_polynomial(float x) {
  return fma(fma(-1.95156585e-04, x, 8.33216639e-03), x, -1.66666548e-01);
}
// cos(x) = 1 + x^2 P(x^2)
precise float math_cos_polynomial(float x) {
  return fma(fma(fma(2.43883725e-05, x, -1.38867422e-03), x, 4.16666227e-02), x, -4.99999997e-01);
}
// asin(x) = x + x^3 P(x^2)
precise float math_asin_polynomial(float x) {
  return fma(fma(fma(fma(4.22184216e-02, x, 2.41476737e-02), x, 4.54770878e-02), x, 7.49524181e-02),
      x, 1.66667539e-01);
}
// atan(x) = x + x^3 P(x^2)
precise float math_atan_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(2.97459798e-03, x, -1.65811932e-02), x, 4.35535170e-02),
      x, -7.58057276e-02), x, 1.06789359e-01), x, -1.42142075e-01), x, 1.99941369e-01), x, -3.33331670e-01);
}
// erf(x) = x + x P(x^2)
precise float math_erf_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(7.88913141e-05, x, -8.02084424e-04), x, 5.18953558e-03), x, -2.68544446e-02),
      x, 1.12836002e-01), x, -3.76126271e-01), x, 1.28379166e-01);
}
// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (1 + 2 x)
precise float math_erfc_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(-2.65728415e-04, x, -7.71880566e-04), x, 2.00470887e-03),
      x, 2.56516691e-03), x, -2.37995092e-02), x, 6.82958993e-02), x, -1.19270633e-01), x, 1.29646433e-01),
      x, -4.75624171e-02), x, -1.35621140e-01), x, 1.25300806e+00);
}
// erfinv(x) = x P(w - 2), where w = -log(1 - x^2)
precise float math_erfinv_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(6.49507832e-08, x, 2.16089608e-07), x, -4.85705520e-06),
      x, 7.86873685e-06), x, 2.15908689e-04), x, -1.69245812e-03), x, -1.96812646e-03), x, 2.49768160e-01),
      x, 1.37721521e+00);
}
// erfinv(x) = x P(sqrt(w) - 3)
precise float math_erfinv_tail_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(1.19198091e-04, x, -3.24265001e-04), x, -5.08686200e-05),
      x, 1.50204966e-03), x, -3.60630525e-03), x, 5.68081742e-03), x, -7.63446323e-03), x, 9.44601571e-03),
      x, 1.00167476e+00), x, 2.83297679e+00);
}
// lgamma(1.75 + x) = (x - 0.25) P(x)
precise float math_lgamma_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(-7.86232094e-04, x, 1.50831828e-03), x, -2.62032989e-03),
      x, 5.56629861e-03), x, -1.24752339e-02), x, 3.02328358e-02), x, -8.60911195e-02), x, 3.60528068e-01),
      x, 3.37604483e-01);
}
// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x
precise float math_stirling_polynomial(float x) {
  return fma(-2.76551920e-03, x, 8.33333095e-02);
}
// digamma(2 + x) = (2 + x - root) P(x)
precise float math_digamma_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(-1.28058085e-04, x, 2.21996744e-04),
      x, 1.51888699e-06), x, 1.09009358e-04), x, -8.29662472e-04), x, 1.52775285e-03), x, -2.66649126e-03),
      x, 5.48955242e-03), x, -1.13560276e-02), x, 2.34581549e-02), x, -4.95491630e-02), x, 1.08999221e-01),
      x, -2.60739013e-01), x, 7.85307546e-01);
}
// digamma(x) = log(x) - 1 / (2 x) - P(1 / x^2) / x^2
precise float math_digamma_far_polynomial(float x) {
  return fma(-8.24859738e-03, x, 8.33329265e-02);
}

#if MATH_HAS_DOUBLES
// exp(x) = 1 + x + x^2 P(x)
precise double math_exp_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(2.5113998446381895e-08lf, x, 2.7625621358268491e-07lf),
      x, 2.7557229601998307e-06lf), x, 2.4801506511429420e-05lf), x, 1.9841269900995761e-04lf),
      x, 1.3888888930309487e-03lf), x, 8.3333333333156286e-03lf), x, 4.1666666666581684e-02lf),
      x, 1.6666666666666685e-01lf), x, 5.0000000000000044e-01lf);
}
// sinh(x) = x + x^3 P(x^2)
precise double math_sinh_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(7.7593122175473711e-13lf, x, 1.6057240340884456e-10lf),
      x, 2.5052123398552789e-08lf), x, 2.7557319155337002e-06lf), x, 1.9841269841437681e-04lf),
      x, 8.3333333333331389e-03lf), x, 1.6666666666666669e-01lf);
}
// 2 atanh(x) = 2 x + x^3 P(x^2)
precise double math_log_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(1.4799259473919882e-01lf, x, 1.5313737446619904e-01lf),
      x, 1.8183575838922927e-01lf), x, 2.2222198366410603e-01lf), x, 2.8571428744249111e-01lf),
      x, 3.9999999999407060e-01lf), x, 6.6666666666667351e-01lf);
}
// 2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2), to 11 more bits
precise double math_long_log_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(1.3199490193376151e-01lf, x, 1.3256486611500595e-01lf),
      x, 1.5386771114778164e-01lf), x, 1.8181784078104926e-01lf), x, 2.2222222523100055e-01lf),
      x, 2.8571428570082541e-01lf), x, 4.0000000000002289e-01lf);
}
// sin(x) = x + x^3 P(x^2)
precise double math_sin_polynomial(double x) {
  return fma(fma(fma(fma(fma(1.5896004860694260e-10lf, x, -2.5050744901608562e-08lf), x, 2.7557313610464080e-06lf),
      x, -1.9841269829582177e-04lf), x, 8.3333333333221443e-03lf), x, -1.6666666666666630e-01lf);
}
// cos(x) = 1 + x^2 P(x^2)
precise double math_cos_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(-1.1353930488209678e-11lf, x, 2.0875596943287137e-09lf),
      x, -2.7557313249130262e-07lf), x, 2.4801587284670468e-05lf), x, -1.3888888888863270e-03lf),
      x, 4.1666666666666484e-02lf), x, -5.0000000000000000e-01lf);
}
// asin(x) = x + x^3 P(x^2)
precise double math_asin_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(3.1959628698917719e-02lf, x, -1.6295100058912305e-02lf),
      x, 1.9574601477495391e-02lf), x, 6.5105828676626110e-03lf), x, 1.2173345948866951e-02lf),
      x, 1.3884587655397067e-02lf), x, 1.7359772270657606e-02lf), x, 2.2371753442071159e-02lf),
      x, 3.0381959334735763e-02lf), x, 4.4642856823400072e-02lf), x, 7.5000000003431294e-02lf),
      x, 1.6666666666665383e-01lf);
}
// atan(x) = x + x^3 P(x^2)
precise double math_atan_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      -2.0659904949508927e-05lf, x, 2.2682551928912740e-04lf), x, -1.1806637668637814e-03lf),
      x, 3.9001619894754457e-03lf), x, -9.2648583000706584e-03lf), x, 1.7083477026073352e-02lf),
      x, -2.5930139784781578e-02lf), x, 3.4144816884960051e-02lf), x, -4.0970409178256340e-02lf),
      x, 4.6758850395324764e-02lf), x, -5.2398845283742237e-02lf), x, 5.8774740067315298e-02lf),
      x, -6.6658919596376306e-02lf), x, 7.6922172885519530e-02lf), x, -9.0909016549980307e-02lf),
      x, 1.1111110705356364e-01lf), x, -1.4285714272347913e-01lf), x, 1.9999999999774687e-01lf),
      x, -3.3333333333331994e-01lf);
}
// erf(x) = x + x P(x^2)
precise double math_erf_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(-7.8011875680106680e-10lf, x, 1.3722974371390673e-08lf),
      x, -1.6209175155478550e-07lf), x, 1.6447517530877445e-06lf), x, -1.4924744646838985e-05lf),
      x, 1.2055295319351913e-04lf), x, -8.5483259896469981e-04lf), x, 5.2239776074221207e-03lf),
      x, -2.6866170643276000e-02lf), x, 1.1283791670945251e-01lf), x, -3.7612638903183548e-01lf),
      x, 1.2837916709551256e-01lf);
}
// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (1 + 2 x)
precise double math_erfc_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      -4.0225227704852651e-09lf, x, -8.0771050063073189e-09lf), x, 3.2524907614041039e-08lf),
      x, 9.0430572688206719e-08lf), x, -1.3101913977216417e-07lf), x, -6.0293032790475071e-07lf),
      x, 3.4942936761782684e-07lf), x, 3.4623167296582902e-06lf), x, -7.2816059961807039e-07lf),
      x, -2.0095796008378522e-05lf), x, 4.9484869052595228e-06lf), x, 1.2509788960680111e-04lf),
      x, -1.0515960355393030e-04lf), x, -7.7983198621731867e-04lf), x, 1.8886903340715488e-03lf),
      x, 2.5293917820964997e-03lf), x, -2.3770514916647379e-02lf), x, 6.8308027346213232e-02lf),
      x, -1.1927366341539646e-01lf), x, 1.2964515870269294e-01lf), x, -4.7562294353449143e-02lf),
      x, -1.3562110612458056e-01lf), x, 1.2530080582697296e+00lf);
}
// erfinv(x) = x P(w - 2), where w = -log(1 - x^2)
precise double math_erfinv_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      -3.3287971793641844e-17lf, x, 2.5911719565557144e-16lf), x, 1.2066662171493113e-15lf),
      x, -1.9364276774771473e-14lf), x, 1.7731970980033750e-14lf), x, 8.4371120507145255e-13lf),
      x, -4.3333052432711252e-12lf), x, -2.1229319618596660e-11lf), x, 2.9392483929258450e-10lf),
      x, -2.5633901130547123e-10lf), x, -1.2896054067629867e-08lf), x, 6.9062160444159101e-08lf),
      x, 3.1694289172389324e-07lf), x, -4.8744707061660980e-06lf), x, 7.5815503727985652e-06lf),
      x, 2.1593778928138830e-04lf), x, -1.6921483697705812e-03lf), x, -1.9681435417816117e-03lf),
      x, 2.4976806887075079e-01lf), x, 1.3772152115148184e+00lf);
}
// erfinv(x) = x P(sqrt(w) - 3), up to w = 16
precise double math_erfinv_tail_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      fma(-1.5952072687049900e-09lf, x, -9.1677486193145936e-10lf), x, 1.8588508138652935e-08lf),
      x, -1.3250432750877823e-08lf), x, -7.6770371719900304e-08lf), x, 1.8573354047787160e-07lf),
      x, -6.7065688062759880e-08lf), x, -6.6212361597787930e-07lf), x, 1.9917566981169562e-06lf),
      x, -1.6411923292459960e-06lf), x, -5.9439285253411764e-06lf), x, 2.1929997390734523e-05lf),
      x, -2.2874334832943149e-05lf), x, -4.6459227037807429e-05lf), x, 2.0551687437944419e-04lf),
      x, -2.8312462326494822e-04lf), x, -1.4889814318307291e-04lf), x, 1.4837373647381862e-03lf),
      x, -3.5587940127098602e-03lf), x, 5.6851824167652738e-03lf), x, -7.6438055701784722e-03lf),
      x, 9.4455220120137438e-03lf), x, 1.0016752766934012e+00lf), x, 2.8329767987282706e+00lf);
}
// lgamma(1.75 + x) = (x - 0.25) P(x)
precise double math_lgamma_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      -1.6679335063863490e-06lf, x, 2.9604397495721531e-06lf), x, -3.4981134530945484e-06lf),
      x, 6.6469819553476604e-06lf), x, -1.3420608752144305e-05lf), x, 2.5129092652986896e-05lf),
      x, -4.7163014165396119e-05lf), x, 8.9648074560511580e-05lf), x, -1.7180539386708410e-04lf),
      x, 3.3250625413329816e-04lf), x, -6.5189316217052361e-04lf), x, 1.3001091933615436e-03lf),
      x, -2.6545437231031074e-03lf), x, 5.6067248349171003e-03lf), x, -1.2471680011151556e-02lf),
      x, 3.0229978825765419e-02lf), x, -8.6091251226361798e-02lf), x, 3.6052812214032448e-01lf),
      x, 3.3760448408194221e-01lf);
}
// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x
precise double math_stirling_polynomial(double x) {
  return fma(fma(fma(fma(7.7280610934299626e-04lf, x, -5.9432242820271416e-04lf), x, 7.9364576340831220e-04lf),
      x, -2.7777777680604993e-03lf), x, 8.3333333333330331e-02lf);
}
// digamma(2 + x) = (2 + x - root) P(x)
precise double math_digamma_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      fma(fma(fma(fma(fma(fma(1.1051274835360382e-08lf, x, -1.9134025655790963e-08lf),
      x, -4.1651562473208390e-08lf), x, 6.2525825184029846e-08lf), x, 1.3398083711965431e-07lf),
      x, -2.0304194654538441e-07lf), x, -9.0588644227742235e-08lf), x, 6.1737828663436972e-08lf),
      x, 5.0282581576716422e-07lf), x, -8.6201983573654864e-07lf), x, 1.1780558387954786e-06lf),
      x, -2.4751246214779465e-06lf), x, 5.2883701908649178e-06lf), x, -1.0511166581307387e-05lf),
      x, 2.0883693214396963e-05lf), x, -4.1824314915661905e-05lf), x, 8.3781943203252484e-05lf),
      x, -1.6781993745093319e-04lf), x, 3.3643193694128307e-04lf), x, -6.7531268188496555e-04lf),
      x, 1.3581422452089399e-03lf), x, -2.7395729457528033e-03lf), x, 5.5522541672516652e-03lf),
      x, -1.1338432550109124e-02lf), x, 2.3447309597884273e-02lf), x, -4.9551032917750551e-02lf),
      x, 1.0899991701762382e-01lf), x, -2.6073895468300085e-01lf), x, 7.8530753860410529e-01lf);
}
// digamma(x) = log(x) - 1 / (2 x) - P(1 / x^2) / x^2
precise double math_digamma_far_polynomial(double x) {
  return fma(fma(fma(fma(fma(-1.7270677492482810e-02lf, x, 7.4995306290153935e-03lf),
      x, -4.1658979172150877e-03lf), x, 3.9682500063640018e-03lf), x, -8.3333333238995184e-03lf),
      x, 8.3333333333325835e-02lf);
}
// erfinv(x) = x P(sqrt(w) - 5)
precise double math_erfinv_end_polynomial(double x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(4.4661305944100034e-11lf,
      x, -2.2989406159475471e-11lf), x, -4.4560696380667513e-10lf), x, 1.4910128947900535e-09lf),
      x, -3.4564985846139089e-09lf), x, 7.6430197896644799e-09lf), x, -1.5269554349303550e-08lf),
      x, 2.9124601406449993e-08lf), x, -6.7548138123029115e-08lf), x, 2.2901588247274760e-07lf),
      x, -9.9303193115950727e-07lf), x, 4.5260597520809876e-06lf), x, -1.9681770272382296e-05lf),
      x, 7.5995277389500211e-05lf), x, -2.1503011986022529e-04lf), x, -1.3871931835354002e-04lf),
      x, 1.0103004648645462e+00lf), x, 4.8499064014085844e+00lf);
}
#endif
