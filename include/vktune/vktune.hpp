#pragma once

#include "vktune/buffer.hpp"
#include "vktune/device.hpp"
#include "vktune/dtype.hpp"
#include "vktune/error.hpp"
#include "vktune/gemm.hpp"
#include "vktune/selection.hpp"
