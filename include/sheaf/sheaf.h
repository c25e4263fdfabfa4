#pragma once

#include "sheaf/database.h"  // IWYU pragma: export
