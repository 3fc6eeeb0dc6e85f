// Where cache entries live, and how their total size is kept under the cap.
#ifndef HW_CACHE_FOLDER_H
#define HW_CACHE_FOLDER_H

#include "cache/cache.h"

enum { HW_DIGEST_SIZE = 32 };

// NULL when neither the configuration nor the environment gives one.
const char *hw_cache_folder(hw_arena *out);

const char *hw_cache_entry_path(hw_arena *out, const char *folder, hw_cache_kind kind,
                                const unsigned char key[HW_DIGEST_SIZE]);

// Counts a new entry of `size` bytes, and evicts old ones if that passes the cap.
void hw_cache_account(hw_task *task, const char *folder, size_t size);

#endif
