#pragma once

#include "vktune/device.hpp"
#include "vktune/error.hpp"
#include "vktune/flex_attention.hpp"
#include "vktune/graph.hpp"
