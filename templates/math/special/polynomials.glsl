// Minimax polynomials. tools/fit_polynomials.py writes this file, and has their intervals.

#if REAL == F64
// Of order 0: I(x) = 1 + x^2 P(x^2)
precise Float math_near_i0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(8.551694350679324e-34lf),
      x, Float(4.206066965053051e-31lf)), x, Float(3.9321739115127326e-28lf)), x, Float(2.5903363399235505e-25lf)),
      x, Float(1.496766095039473e-22lf)), x, Float(7.242080897518521e-20lf)), x, Float(2.896908649132556e-17lf)),
      x, Float(9.385965871496187e-15lf)), x, Float(2.4028075664378157e-12lf)), x, Float(4.709502795294792e-10lf)),
      x, Float(6.781684027901748e-08lf)), x, Float(6.781684027772341e-06lf)), x, Float(0.0004340277777777913lf)),
      x, Float(0.015624999999999984lf)), x, Float(0.25lf));
}
// Of order 0: I(x) = 1 + x^2 P(x^2)
precise Float math_small_i0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(Float(9.672478637557614e-15lf), x, Float(2.4016492246902535e-12lf)),
      x, Float(4.709527648328894e-10lf)), x, Float(6.781683723698592e-08lf)), x, Float(6.781684029889722e-06lf)),
      x, Float(0.00043402777777700315lf)), x, Float(0.015625000000000125lf)), x, Float(0.25lf));
}
// Of order 0: J(x) = 1 + x^2 P(x^2)
precise Float math_near_j0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(-1.2674772049701349e-22lf),
      x, Float(7.149488039089969e-20lf)), x, Float(-2.894717672830323e-17lf)), x, Float(9.38563940541972e-15lf)),
      x, Float(-2.4028043083057184e-12lf)), x, Float(4.709502583796948e-10lf)), x, Float(-6.781684018596365e-08lf)),
      x, Float(6.781684027529943e-06lf)), x, Float(-0.0004340277777773912lf)), x, Float(0.015624999999999703lf)),
      x, Float(-0.24999999999999992lf));
}
// Of order 0: -K(x) = log(x) I(x) + P(x^2)
precise Float math_near_k0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(-2.747507628146864e-14lf), x, Float(-6.50497777236254e-12lf)),
      x, Float(-1.2084346506281692e-09lf)), x, Float(-1.6271054977855815e-07lf)), x, Float(-1.4914719308047924e-05lf)),
      x, Float(-0.000846035090704375lf)), x, Float(-0.025248929932163537lf)), x, Float(-0.27898287891460305lf)),
      x, Float(-0.11593151565841245lf));
}
// Of order 0: pi / 2 Y(x) = log(x) J(x) + P(x^2)
precise Float math_near_y0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(-7.140750746319938e-25lf),
      x, Float(4.637444148165071e-22lf)), x, Float(-2.2037472320664124e-19lf)), x, Float(8.530842033511447e-17lf)),
      x, Float(-2.6597818042074344e-14lf)), x, Float(6.508697609550051e-12lf)), x, Float(-1.208426163757137e-09lf)),
      x, Float(1.627105610435857e-07lf)), x, Float(-1.491471929924969e-05lf)), x, Float(0.000846035090708208lf)),
      x, Float(-0.025248929932162684lf)), x, Float(0.2789828789146031lf)), x, Float(-0.11593151565841245lf));
}
// Of order 1: I(x) = x / 2 (1 + x^2 P(x^2))
precise Float math_near_i1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(5.168670890511799e-32lf),
      x, Float(2.341223277602923e-29lf)), x, Float(2.0470642274431744e-26lf)), x, Float(1.2431410184008833e-23lf)),
      x, Float(6.5859022860564886e-21lf)), x, Float(2.896827235692157e-18lf)), x, Float(1.0428872432490305e-15lf)),
      x, Float(3.00350905892855e-13lf)), x, Float(6.727861187465812e-11lf)), x, Float(1.1302806708760857e-08lf)),
      x, Float(1.3563368055783522e-06lf)), x, Float(0.00010850694444437356lf)), x, Float(0.00520833333333344lf)),
      x, Float(0.12499999999999994lf));
}
// Of order 1: I(x) = x / 2 (1 + x^2 P(x^2))
precise Float math_small_i1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(Float(3.094845843281649e-13lf), x, Float(6.724681358264267e-11lf)),
      x, Float(1.1302863173393165e-08lf)), x, Float(1.3563367517067245e-06lf)), x, Float(0.00010850694447084655lf)),
      x, Float(0.005208333333327681lf)), x, Float(0.12500000000000033lf));
}
// Of order 1: J(x) = x / 2 (1 + x^2 P(x^2))
precise Float math_near_j1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(-1.0699130720392934e-23lf),
      x, Float(6.511966337898085e-21lf)), x, Float(-2.8952075532308498e-18lf)), x, Float(1.0428597889423539e-15lf)),
      x, Float(-3.003506919499307e-13lf)), x, Float(6.727860972971819e-11lf)), x, Float(-1.1302806705827874e-08lf)),
      x, Float(1.3563368055362917e-06lf)), x, Float(-0.00010850694444441439lf)), x, Float(0.0052083333333333105lf)),
      x, Float(-0.125lf));
}
// Of order 1: K(x) = log(x) I(x) + 1 / x + x P(x^2)
precise Float math_near_k1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(-1.5511693899916385e-15lf), x, Float(-4.159907823308174e-13lf)),
      x, Float(-8.871939274708803e-11lf)), x, Float(-1.4030163128662271e-08lf)), x, Float(-1.5592887706495764e-06lf)),
      x, Float(-0.00011253607036611048lf)), x, Float(-0.004642182766471603lf)), x, Float(-0.08537071972865078lf)),
      x, Float(-0.3079657578292062lf));
}
// Of order 1: pi / 2 Y(x) = log(x) J(x) - 1 / x + x P(x^2)
precise Float math_near_y1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(1.6913198584719982e-23lf),
      x, Float(-1.0054676216914444e-20lf)), x, Float(4.335144425961826e-18lf)), x, Float(-1.506584341737831e-15lf)),
      x, Float(4.161791513022909e-13lf)), x, Float(-8.871895930211482e-11lf)), x, Float(1.4030163687601234e-08lf)),
      x, Float(-1.5592887701679562e-06lf)), x, Float(0.00011253607036624629lf)), x, Float(-0.004642182766471509lf)),
      x, Float(0.08537071972865076lf)), x, Float(-0.3079657578292062lf));
}
// Ai(x) = Ai(0) (1 + x^3 P(x^3)) + ...
precise Float math_airy_even_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(4.232511105602648e-29lf),
      x, Float(6.035525184489723e-26lf)), x, Float(6.422282289503106e-23lf)), x, Float(5.589209971439311e-20lf)),
      x, Float(3.923664655861158e-17lf)), x, Float(2.1658633603547586e-14lf)), x, Float(9.09662613860787e-12lf)),
      x, Float(2.7835675983862163e-09lf)), x, Float(5.845491956603166e-07lf)), x, Float(7.716049382716042e-05lf)),
      x, Float(0.005555555555555556lf)), x, Float(0.16666666666666666lf));
}
// Ai(x) = ... + Ai'(0) x (1 + x^3 P(x^3))
precise Float math_airy_odd_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(6.886125340340401e-27lf),
      x, Float(8.762369605170102e-24lf)), x, Float(8.212979001418303e-21lf)), x, Float(6.211083865090168e-18lf)),
      x, Float(3.72668724854761e-15lf)), x, Float(1.7217298434779461e-12lf)), x, Float(5.888316073771438e-10lf)),
      x, Float(1.4131958576424667e-07lf)), x, Float(2.2045855379188457e-05lf)), x, Float(0.001984126984126981lf)),
      x, Float(0.08333333333333334lf));
}
// Of order 0: I(x) = exp(x) P(16 / x - 1) / sqrt(x)
precise Float math_i0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(3.264890040377256e-11lf), x, Float(-1.5238739105781869e-10lf)), x, Float(-2.613318852730662e-10lf)),
      x, Float(9.942737537683113e-10lf)), x, Float(1.0626072118242034e-09lf)), x, Float(-2.9777250829732195e-09lf)),
      x, Float(-3.0816106166479977e-09lf)), x, Float(5.243721925579874e-09lf)), x, Float(7.295409079452144e-09lf)),
      x, Float(-4.342539124103325e-09lf)), x, Float(-1.3306523451361772e-08lf)), x, Float(-7.084890413514753e-09lf)),
      x, Float(7.528444859812327e-09lf)), x, Float(2.1615856852982447e-08lf)), x, Float(3.932996512611861e-08lf)),
      x, Float(8.871426883074298e-08lf)), x, Float(2.973594981384039e-07lf)), x, Float(1.4838480451345205e-06lf)),
      x, Float(1.1143033805552121e-05lf)), x, Float(0.00013621607438062502lf)), x, Float(0.0033605519836676857lf)),
      x, Float(0.4021765094450081lf));
}
// Of order 0: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
precise Float math_k0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      fma(fma(Float(1.3515763057239774e-09lf), x, Float(-1.6472933468437443e-09lf)),
      x, Float(-5.7580576623362585e-09lf)), x, Float(6.057115331064589e-09lf)), x, Float(1.3403397917364618e-08lf)),
      x, Float(-1.33610248801012e-08lf)), x, Float(-1.4922532451873797e-08lf)), x, Float(1.113573981251273e-08lf)),
      x, Float(2.0104870038740467e-08lf)), x, Float(-2.2486750331586838e-08lf)), x, Float(1.5442567985951376e-08lf)),
      x, Float(-4.2094640286543046e-08lf)), x, Float(1.0190577165107016e-07lf)), x, Float(-2.1506737182983254e-07lf)),
      x, Float(4.768592281641963e-07lf)), x, Float(-1.1155683790959404e-06lf)), x, Float(2.7413697373807074e-06lf)),
      x, Float(-7.1487121676229e-06lf)), x, Float(2.0054505117122887e-05lf)), x, Float(-6.16741746479607e-05lf)),
      x, Float(0.00021394067877489526lf)), x, Float(-0.0008773219934131455lf)), x, Float(0.00464260857928777lf)),
      x, Float(-0.03892810650052386lf)), x, Float(1.2085585393824039lf));
}
// Of order 0: Hankel's P(x) = P(32 / x^2 - 1)
precise Float math_p0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(-5.1163179452521265e-11lf), x, Float(5.826732196661579e-11lf)), x, Float(1.6250730757493782e-10lf)),
      x, Float(-1.4714895020909007e-10lf)), x, Float(-3.1431656278041733e-10lf)), x, Float(2.942901085539082e-10lf)),
      x, Float(1.4813444943540015e-10lf)), x, Float(4.9411875922520116e-11lf)), x, Float(-6.609580629888707e-10lf)),
      x, Float(1.2423424210036448e-09lf)), x, Float(-2.7175831274250667e-09lf)), x, Float(7.168970073592521e-09lf)),
      x, Float(-2.0544170789014324e-08lf)), x, Float(6.602263727179375e-08lf)), x, Float(-2.4808976450293575e-07lf)),
      x, Float(1.1540681038922398e-06lf)), x, Float(-7.323875245474003e-06lf)), x, Float(7.63046154843548e-05lf)),
      x, Float(-0.002016182192122298lf)), x, Float(0.9978986884929593lf));
}
// Of order 0: Hankel's Q(x) = P(32 / x^2 - 1) / x
precise Float math_q0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(-3.3488562870633175e-10lf), x, Float(3.5351983356215084e-10lf)), x, Float(1.2146361012231835e-09lf)),
      x, Float(-1.0635863202704136e-09lf)), x, Float(-2.339024843119065e-09lf)), x, Float(1.955431206508986e-09lf)),
      x, Float(1.908384927217261e-09lf)), x, Float(-8.68747355880128e-10lf)), x, Float(-2.7749223217024636e-09lf)),
      x, Float(3.589817974718374e-09lf)), x, Float(-5.352907960463384e-09lf)), x, Float(1.3174499337746872e-08lf)),
      x, Float(-3.284895804025247e-08lf)), x, Float(8.648900774729578e-08lf)), x, Float(-2.5327681783050574e-07lf)),
      x, Float(8.481592465432281e-07lf)), x, Float(-3.396093741751614e-06lf)), x, Float(1.7509305394213845e-05lf)),
      x, Float(-0.00013272996479291415lf)), x, Float(0.0019503703650779614lf)), x, Float(-0.12289474867730833lf));
}
// Of order 1: I(x) = exp(x) P(16 / x - 1) / sqrt(x)
precise Float math_i1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(-3.031265331588055e-11lf), x, Float(1.5957209703134972e-10lf)), x, Float(2.4597333005511574e-10lf)),
      x, Float(-1.0443241387876518e-09lf)), x, Float(-1.020495959918998e-09lf)), x, Float(3.145991594759015e-09lf)),
      x, Float(3.0381995793494567e-09lf)), x, Float(-5.612153092634647e-09lf)), x, Float(-7.407168615873753e-09lf)),
      x, Float(4.868441670456917e-09lf)), x, Float(1.3940551689136778e-08lf)), x, Float(7.085698368998535e-09lf)),
      x, Float(-8.40374073248108e-09lf)), x, Float(-2.344423315589743e-08lf)), x, Float(-4.313295220546289e-08lf)),
      x, Float(-1.0000461889801826e-07lf)), x, Float(-3.483852455177616e-07lf)), x, Float(-1.834910632551261e-06lf)),
      x, Float(-1.5038547213978636e-05lf)), x, Float(-0.0002192357638220905lf)), x, Float(-0.009749577193235574lf)),
      x, Float(0.3893984590258723lf));
}
// Of order 1: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
precise Float math_k1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      fma(fma(Float(-1.4767337109533057e-09lf), x, Float(1.8061504124348994e-09lf)),
      x, Float(6.274544325195098e-09lf)), x, Float(-6.617945270559013e-09lf)), x, Float(-1.4625961272285043e-08lf)),
      x, Float(1.4640863157013154e-08lf)), x, Float(1.617822856550038e-08lf)), x, Float(-1.2017716210404361e-08lf)),
      x, Float(-2.223858945238193e-08lf)), x, Float(2.526719143304995e-08lf)), x, Float(-1.846293700921031e-08lf)),
      x, Float(4.9566200600183174e-08lf)), x, Float(-1.1976600710376912e-07lf)), x, Float(2.5565159101768254e-07lf)),
      x, Float(-5.738774549826585e-07lf)), x, Float(1.3610393468564115e-06lf)), x, Float(-3.401485131658473e-06lf)),
      x, Float(9.060947469482999e-06lf)), x, Float(-2.613452844842542e-05lf)), x, Float(8.348624639726666e-05lf)),
      x, Float(-0.0003062266898191152lf)), x, Float(0.0013759084083314647lf)), x, Float(-0.008734853795302477lf)),
      x, Float(0.13315330036563658lf)), x, Float(1.3970089271126294lf));
}
// Of order 1: Hankel's P(x) = P(32 / x^2 - 1)
precise Float math_p1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(5.428593021200261e-11lf), x, Float(-6.197024836763768e-11lf)), x, Float(-1.7205207172239537e-10lf)),
      x, Float(1.5598600181865146e-10lf)), x, Float(3.335469888536425e-10lf)), x, Float(-3.1356408460348973e-10lf)),
      x, Float(-1.5381629707974455e-10lf)), x, Float(-5.899187322174983e-11lf)), x, Float(7.171133269180181e-10lf)),
      x, Float(-1.3602826408986634e-09lf)), x, Float(3.00128126436724e-09lf)), x, Float(-7.964630488213072e-09lf)),
      x, Float(2.3010658794498968e-08lf)), x, Float(-7.476552430032305e-08lf)), x, Float(2.8524786106621057e-07lf)),
      x, Float(-1.3574881020925133e-06lf)), x, Float(8.951372582185533e-06lf)), x, Float(-0.00010089592961960131lf)),
      x, Float(0.0034258804912300415lf)), x, Float(1.0035374816893907lf));
}
// Of order 1: Hankel's Q(x) = P(32 / x^2 - 1) / x
precise Float math_q1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(3.541161010881407e-10lf), x, Float(-3.746094950088168e-10lf)), x, Float(-1.2825285710791592e-09lf)),
      x, Float(1.12471481572351e-09lf)), x, Float(2.4719268047996477e-09lf)), x, Float(-2.0723367458233634e-09lf)),
      x, Float(-2.006241117032937e-09lf)), x, Float(9.022445595068784e-10lf)), x, Float(2.9687219323721197e-09lf)),
      x, Float(-3.8823691962895174e-09lf)), x, Float(5.8728470095622376e-09lf)), x, Float(-1.448161531626184e-08lf)),
      x, Float(3.628213128269716e-08lf)), x, Float(-9.62331015187346e-08lf)), x, Float(2.844494206179431e-07lf)),
      x, Float(-9.645635833747163e-07lf)), x, Float(3.932580751088251e-06lf)), x, Float(-2.086333626869257e-05lf)),
      x, Float(0.0001666975536766337lf)), x, Float(-0.00278486665332786lf)), x, Float(0.3720222311849251lf));
}
// Of order 1/3: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
precise Float math_k_third_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      fma(Float(-9.553212175883634e-10lf), x, Float(1.1885686620188102e-09lf)), x, Float(3.766918221662453e-09lf)),
      x, Float(-3.984069158404789e-09lf)), x, Float(-8.519695569333563e-09lf)), x, Float(8.685246570972332e-09lf)),
      x, Float(8.138926377393965e-09lf)), x, Float(-5.341144603779134e-09lf)), x, Float(-1.3647365157412709e-08lf)),
      x, Float(1.7672353313046342e-08lf)), x, Float(-2.0116571825843352e-08lf)), x, Float(4.774752130798888e-08lf)),
      x, Float(-1.1012188209702943e-07lf)), x, Float(2.4452995665097095e-07lf)), x, Float(-5.701172370644871e-07lf)),
      x, Float(1.4037116171950369e-06lf)), x, Float(-3.6696416067096073e-06lf)), x, Float(1.0326065040870997e-05lf)),
      x, Float(-3.1888705120992794e-05lf)), x, Float(0.00011129289015334534lf)), x, Float(-0.00046088466413981156lf)),
      x, Float(0.0024851945505790177lf)), x, Float(-0.0219453115451296lf)), x, Float(1.2282631434714515lf));
}
// Of order 1/3: Hankel's P(x) = P(32 / x^2 - 1)
precise Float math_p_third_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(3.4261710566136775e-11lf), x, Float(-4.05788862334459e-11lf)), x, Float(-9.622514253550415e-11lf)),
      x, Float(8.657938787555198e-11lf)), x, Float(1.8975234298960555e-10lf)), x, Float(-1.9344579813980296e-10lf)),
      x, Float(-1.6810908636611023e-11lf)), x, Float(-1.593203119176721e-10lf)), x, Float(6.522232627274386e-10lf)),
      x, Float(-1.4423350813438771e-09lf)), x, Float(3.6180990659077377e-09lf)), x, Float(-1.0386549726531452e-08lf)),
      x, Float(3.347241244842053e-08lf)), x, Float(-1.2598550362725185e-07lf)), x, Float(5.875310613924049e-07lf)),
      x, Float(-3.744337173537154e-06lf)), x, Float(3.9347064945136354e-05lf)), x, Float(-0.0010671871172394565lf)),
      x, Float(0.9988889579747136lf));
}
// Of order 1/3: Hankel's Q(x) = P(32 / x^2 - 1) / x
precise Float math_q_third_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(
      Float(2.1187303065773628e-10lf), x, Float(-2.3170767937813787e-10lf)), x, Float(-6.964224011473133e-10lf)),
      x, Float(6.147211467546548e-10lf)), x, Float(1.306564094344995e-09lf)), x, Float(-1.148979752638611e-09lf)),
      x, Float(-7.888272549384003e-10lf)), x, Float(1.0186378994166821e-10lf)), x, Float(2.0396709080829444e-09lf)),
      x, Float(-3.3644735362773073e-09lf)), x, Float(6.566955501985251e-09lf)), x, Float(-1.6429978298027754e-08lf)),
      x, Float(4.378142110784887e-08lf)), x, Float(-1.2830987050229003e-07lf)), x, Float(4.3018075097894274e-07lf)),
      x, Float(-1.7259336790400066e-06lf)), x, Float(8.926581578395526e-06lf)), x, Float(-6.806003930767506e-05lf)),
      x, Float(0.0010139949543984522lf)), x, Float(-0.06835110556506976lf));
}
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
#else
// Of order 0: I(x) = 1 + x^2 P(x^2)
precise Float math_near_i0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(2.6719011122200865e-22lf),
      x, Float(5.378790382515021e-20lf)), x, Float(3.0561370391612836e-17lf)), x, Float(9.303025435869114e-15lf)),
      x, Float(2.405562027834278e-12lf)), x, Float(4.708915176725453e-10lf)), x, Float(6.78176296799404e-08lf)),
      x, Float(6.781677669160567e-06lf)), x, Float(0.0004340278058154323lf)), x, Float(0.015624999942982934lf)),
      x, Float(0.25000000003604345lf));
}
// Of order 0: I(x) = 1 + x^2 P(x^2)
precise Float math_small_i0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(Float(4.893629065546046e-10lf), x, Float(6.776292551445133e-08lf)),
      x, Float(6.781760122118198e-06lf)), x, Float(0.00043402772518145907lf)), x, Float(0.015625000015682414lf)),
      x, Float(0.24999999999869188lf));
}
// Of order 0: J(x) = 1 + x^2 P(x^2)
precise Float math_near_j0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(Float(7.524676336026783e-15lf), x, Float(-2.349645431578882e-12lf)),
      x, Float(4.701201357474072e-10lf)), x, Float(-6.780927715597956e-08lf)), x, Float(6.781643813640685e-06lf)),
      x, Float(-0.0004340276596439426lf)), x, Float(0.015624999833009657lf)), x, Float(-0.24999999992037497lf));
}
// Of order 0: -K(x) = log(x) I(x) + P(x^2)
precise Float math_near_k0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(Float(-1.2607130956983447e-09lf), x, Float(-1.6254770594102554e-07lf)),
      x, Float(-1.4914970009454114e-05lf)), x, Float(-0.0008460348928293276lf)), x, Float(-0.02524893000649197lf)),
      x, Float(-0.27898287890413553lf)), x, Float(-0.11593151565865313lf));
}
// Of order 0: pi / 2 Y(x) = log(x) J(x) + P(x^2)
precise Float math_near_y0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(6.930607602010906e-17lf),
      x, Float(-2.60718236210417e-14lf)), x, Float(6.4989665155770175e-12lf)), x, Float(-1.2083166488752788e-09lf)),
      x, Float(1.6270979574620959e-07lf)), x, Float(-1.4914716037674684e-05lf)), x, Float(0.0008460350827159438lf)),
      x, Float(-0.025248929922211356lf)), x, Float(0.2789828789097957lf)), x, Float(-0.11593151565802917lf));
}
// Of order 1: I(x) = x / 2 (1 + x^2 P(x^2))
precise Float math_near_i1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(2.1645609947101415e-23lf),
      x, Float(5.086546063451671e-21lf)), x, Float(3.0294931706530847e-18lf)), x, Float(1.0356820520346836e-15lf)),
      x, Float(3.0060228306548995e-13lf)), x, Float(6.72729273658846e-11lf)), x, Float(1.1302888564270323e-08lf)),
      x, Float(1.3563360886876572e-06lf)), x, Float(0.00010850694794616478lf)), x, Float(0.005208333325241454lf)),
      x, Float(0.12500000000603245lf));
}
// Of order 1: I(x) = x / 2 (1 + x^2 P(x^2))
precise Float math_small_i1_polynomial(Float x) {
  return fma(fma(fma(fma(Float(1.1743406998745689e-08lf), x, Float(1.3552893587370604e-06lf)),
      x, Float(0.0001085080476957655lf)), x, Float(0.005208332847926507lf)), x, Float(0.12500000006212614lf));
}
// Of order 1: J(x) = x / 2 (1 + x^2 P(x^2))
precise Float math_near_j1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(Float(8.550081823182546e-16lf), x, Float(-2.949665905380698e-13lf)),
      x, Float(6.719438501797052e-11lf)), x, Float(-1.1302038517222038e-08lf)), x, Float(1.3563327178041701e-06lf)),
      x, Float(-0.00010850693242904163lf)), x, Float(0.0052083333163402855lf)), x, Float(-0.12499999999189366lf));
}
// Of order 1: K(x) = log(x) I(x) + 1 / x + x P(x^2)
precise Float math_near_k1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(Float(-1.464128727209641e-08lf), x, Float(-1.5577311389945058e-06lf)),
      x, Float(-0.00011253789425284464lf)), x, Float(-0.004642181802320398lf)), x, Float(-0.08537071991495244lf)),
      x, Float(-0.30796575782337327lf));
}
// Of order 1: pi / 2 Y(x) = log(x) J(x) - 1 / x + x P(x^2)
precise Float math_near_y1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(-1.2234906521377497e-15lf), x, Float(4.0797166999056234e-13lf)),
      x, Float(-8.85884965805748e-11lf)), x, Float(1.4028947010524076e-08lf)), x, Float(-1.5592820833153774e-06lf)),
      x, Float(0.000112536049685612lf)), x, Float(-0.004642182734400369lf)), x, Float(0.08537071970949218lf)),
      x, Float(-0.30796575782732144lf));
}
// Ai(x) = Ai(0) (1 + x^3 P(x^3)) + ...
precise Float math_airy_even_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(4.7201992927516425e-20lf), x, Float(3.87415251138541e-17lf)),
      x, Float(2.1644361343237113e-14lf)), x, Float(9.096421739706967e-12lf)), x, Float(2.7835665936127523e-09lf)),
      x, Float(5.845492014211577e-07lf)), x, Float(7.716049388298883e-05lf)), x, Float(0.005555555555513676lf)),
      x, Float(0.1666666666662366lf));
}
// Ai(x) = ... + Ai'(0) x (1 + x^3 P(x^3))
precise Float math_airy_odd_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(7.014885765871534e-21lf), x, Float(6.142603760531911e-18lf)),
      x, Float(3.72471020298552e-15lf)), x, Float(1.7217014992630617e-12lf)), x, Float(5.888314678263829e-10lf)),
      x, Float(1.4131958656209782e-07lf)), x, Float(2.2045855386936856e-05lf)), x, Float(0.0019841269841211983lf)),
      x, Float(0.08333333333327361lf));
}
// Of order 0: I(x) = exp(x) P(16 / x - 1) / sqrt(x)
precise Float math_i0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(-8.475478845612956e-09lf),
      x, Float(1.6512410625233018e-09lf)), x, Float(5.070027966317699e-08lf)), x, Float(1.0537674298563039e-07lf)),
      x, Float(2.930112991912178e-07lf)), x, Float(1.4781801162099923e-06lf)), x, Float(1.1143797912309433e-05lf)),
      x, Float(0.00013621675129593577lf)), x, Float(0.003360551942568576lf)), x, Float(0.40217650943212035lf));
}
// Of order 0: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
precise Float math_k0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(2.892879948363455e-07lf),
      x, Float(-5.037763669808977e-07lf)), x, Float(1.2671293373501948e-07lf)), x, Float(-6.792989980805314e-07lf)),
      x, Float(3.031754157519194e-06lf)), x, Float(-7.4364374063411815e-06lf)), x, Float(1.9934969918998513e-05lf)),
      x, Float(-6.158521967435789e-05lf)), x, Float(0.00021396389010365963lf)), x, Float(-0.0008773335672218019lf)),
      x, Float(0.004642606884166358lf)), x, Float(-0.03892810607471176lf)), x, Float(1.2085585394028628lf));
}
// Of order 0: Hankel's P(x) = P(32 / x^2 - 1)
precise Float math_p0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(1.2257524352355995e-08lf), x, Float(-2.930916333544902e-08lf)),
      x, Float(6.02975983730718e-08lf)), x, Float(-2.407439886984155e-07lf)), x, Float(1.1565764695534093e-06lf)),
      x, Float(-7.326036237252444e-06lf)), x, Float(7.630423109526068e-05lf)), x, Float(-0.0020161820240388127lf)),
      x, Float(0.9978986885026286lf));
}
// Of order 0: Hankel's Q(x) = P(32 / x^2 - 1) / x
precise Float math_q0_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(-6.020758515620534e-08lf), x, Float(1.3096659109641766e-07lf)),
      x, Float(-2.2175306922622082e-07lf)), x, Float(8.104037810412491e-07lf)), x, Float(-3.4100305322452365e-06lf)),
      x, Float(1.7520484604478723e-05lf)), x, Float(-0.00013272781765339274lf)), x, Float(0.0019503694922041702lf)),
      x, Float(-0.12289474873148941lf));
}
// Of order 1: I(x) = exp(x) P(16 / x - 1) / sqrt(x)
precise Float math_i1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(8.79394257994162e-09lf),
      x, Float(-2.5651512559387233e-09lf)), x, Float(-5.557127003067666e-08lf)), x, Float(-1.1760155914322022e-07lf)),
      x, Float(-3.435715374319239e-07lf)), x, Float(-1.8288976594475223e-06lf)), x, Float(-1.5039399582293998e-05lf)),
      x, Float(-0.00021923648390652874lf)), x, Float(-0.009749577147193817lf)), x, Float(0.3893984590396114lf));
}
// Of order 1: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
precise Float math_k1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(-3.3486419467553624e-07lf),
      x, Float(5.896812356407743e-07lf)), x, Float(-1.7317026610688793e-07lf)), x, Float(8.576101309347299e-07lf)),
      x, Float(-3.733381929620315e-06lf)), x, Float(9.392562537997135e-06lf)), x, Float(-2.5998006689171255e-05lf)),
      x, Float(8.33837983449475e-05lf)), x, Float(-0.0003062531862030467lf)), x, Float(0.0013759217308363515lf)),
      x, Float(-0.008734851860984561lf)), x, Float(0.13315329987568592lf)), x, Float(1.39700892708929lf));
}
// Of order 1: Hankel's P(x) = P(32 / x^2 - 1)
precise Float math_p1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(-1.3524725162377376e-08lf), x, Float(3.2647773648637435e-08lf)),
      x, Float(-6.85165774110776e-08lf)), x, Float(2.771802673479564e-07lf)), x, Float(-1.3602243964460663e-06lf)),
      x, Float(8.953744555257047e-06lf)), x, Float(-0.00010089551045758511lf)), x, Float(0.0034258803068053924lf)),
      x, Float(1.0035374816788496lf));
}
// Of order 1: Hankel's Q(x) = P(32 / x^2 - 1) / x
precise Float math_q1_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(6.606101447100298e-08lf), x, Float(-1.4490451175647767e-07lf)),
      x, Float(2.501816550356511e-07lf)), x, Float(-9.232936403961727e-07lf)), x, Float(3.947721350218367e-06lf)),
      x, Float(-2.087554939335137e-05lf)), x, Float(0.0001666952219690286lf)), x, Float(-0.002784865700042504lf)),
      x, Float(0.3720222312437482lf));
}
// Of order 1/3: K(x) = exp(-x) P(3 / x - 1) / sqrt(x)
precise Float math_k_third_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(fma(Float(1.4701267840117888e-07lf),
      x, Float(-2.563297076568276e-07lf)), x, Float(6.566967720336227e-08lf)), x, Float(-3.48609809907048e-07lf)),
      x, Float(1.5512757343086897e-06lf)), x, Float(-3.815771775610989e-06lf)), x, Float(1.0265388070353143e-05lf)),
      x, Float(-3.184352614389608e-05lf)), x, Float(0.00011130466880140808lf)), x, Float(-0.0004608905421173756lf)),
      x, Float(0.002485193690478716lf)), x, Float(-0.021945311328881115lf)), x, Float(1.2282631434818319lf));
}
// Of order 1/3: Hankel's P(x) = P(32 / x^2 - 1)
precise Float math_p_third_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(Float(-1.5514081622003708e-08lf), x, Float(4.297974917874306e-08lf)),
      x, Float(-1.2107824217356695e-07lf)), x, Float(5.81041609951508e-07lf)), x, Float(-3.7460253288854846e-06lf)),
      x, Float(3.934842392273954e-05lf)), x, Float(-0.0010671869579115402lf)), x, Float(0.9988889579309713lf));
}
// Of order 1/3: Hankel's Q(x) = P(32 / x^2 - 1) / x
precise Float math_q_third_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(fma(fma(Float(-3.0415751250136085e-08lf), x, Float(6.622329826822384e-08lf)),
      x, Float(-1.1237386914010248e-07lf)), x, Float(4.1111795788036114e-07lf)), x, Float(-1.7329686576045264e-06lf)),
      x, Float(8.932226253007178e-06lf)), x, Float(-6.805895578978103e-05lf)), x, Float(0.0010139945136690399lf)),
      x, Float(-0.06835110559240923lf));
}
// 2^x = 1 + x P(x)
precise Float math_inner_exp_polynomial(Float x) {
  return fma(fma(fma(fma(fma(fma(Float(1.5314555057939104e-05lf), x, Float(0.00015466770839711214lf)),
      x, Float(0.0013333432765047773lf)), x, Float(0.009618038160670302lf)), x, Float(0.055504109595567966lf)),
      x, Float(0.24022651065232611lf)), x, Float(0.6931471805429508lf));
}
// 2 atanh(x) = 2 x + x^3 P(x^2)
precise Float math_inner_log_polynomial(Float x) {
  return fma(fma(fma(fma(Float(0.19587186320066993lf), x, Float(0.22175991820696844lf)),
      x, Float(0.2857211351186052lf)), x, Float(0.3999999558441651lf)), x, Float(0.6666666667589929lf));
}
// The positive nodes of Gauss and Legendre's rule from -1/2 to 1/2, with their weights
const Float2 kMathGaussRule[] = {
  Float2(0.032028446431302815lf, 0.06396909767337608lf), Float2(0.09555943373680816lf, 0.06291872817341415lf),
      Float2(0.1575213398480817lf, 0.060835236463901696lf), Float2(0.21689675381302256lf, 0.0577528340268628lf),
      Float2(0.2727107356944198lf, 0.05372213505798282lf), Float2(0.3240468259684878lf, 0.04880932605205694lf),
      Float2(0.3700620957892772lf, 0.04309508076597664lf), Float2(0.4100009929869515lf, 0.03667324070554015lf),
      Float2(0.44320776350220054lf, 0.02964929245771839lf), Float2(0.4691372760013664lf, 0.022138719408709904lf),
      Float2(0.48736427798565474lf, 0.014265694314466832lf), Float2(0.49759360999851066lf, 0.0061706148999936lf)};
#endif
