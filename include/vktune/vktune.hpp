#pragma once

#include "vktune/device.hpp"
#include "vktune/error.hpp"
#include "vktune/graph.hpp"
