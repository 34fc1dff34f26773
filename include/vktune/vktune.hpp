#pragma once

#include "vktune/attention.hpp"
#include "vktune/buffer.hpp"
#include "vktune/convolution.hpp"
#include "vktune/device.hpp"
#include "vktune/dtype.hpp"
#include "vktune/error.hpp"
#include "vktune/gemm.hpp"
#include "vktune/graph.hpp"
#include "vktune/pointwise.hpp"
#include "vktune/reduce.hpp"
#include "vktune/selection.hpp"
#include "vktune/tensor.hpp"
