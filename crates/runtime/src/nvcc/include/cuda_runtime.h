// The CUDA runtime. `ergscope cc` includes this before every .cu file, as nvcc does. C and C++ files may include it too.
#pragma once

#include "ergscope/qualifiers.h"

// The device's overloads have to be declared before the C++ library declares its own.
#ifdef __CUDA__
#include "ergscope/library.h"
#include "ergscope/math.h"
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#endif

#include "ergscope/api.h"

#ifdef __cplusplus
#include "ergscope/overloads.h"
#endif

#ifdef __CUDA__
#include "ergscope/atomics.h"
#include "ergscope/intrinsics.h"
#include "ergscope/threads.h"
#endif
