// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// The name of this header in release 0.1.
#include "scatter/Builders/Combine.h"
