// Reading .usdz packages, which are zip archives. writer.h has the way back.
#ifndef HW_USD_PACKAGE_H
#define HW_USD_PACKAGE_H

#include "base/file.h"

typedef struct hw_usd_package hw_usd_package;

// Borrows `bytes`, and `path`, which is for messages.
const hw_usd_package *hw_usd_open_package(hw_arena *out, hw_bytes bytes, const char *path);

// The name of the first file.
const char *hw_usd_package_root(const hw_usd_package *package);

// The file's name as the package spells it, which may be in another case, or NULL.
const char *hw_usd_package_find(const hw_usd_package *package, const char *name);

// Takes a name from the two functions above. A stored file is not copied.
hw_bytes hw_usd_package_read(hw_arena *out, const hw_usd_package *package, const char *name);

#endif
