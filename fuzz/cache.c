// Damages a real cache entry, gives it a valid checksum, and has its stage read it. The first byte
// picks the stage and the second shortens the entry; then each three are an offset and a new byte.
#include <glob.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { KEY_SIZE = SHA256_DIGEST_LENGTH, MAX_ENTRY_SIZE = 1 << 18, EDIT_SIZE = 3 };

// An entry's checksum is that of its key and its body, so the key goes first here.
typedef struct entry {
    char path[FILENAME_MAX];
    uint8_t bytes[KEY_SIZE + MAX_ENTRY_SIZE];
    size_t body_size;
} entry;

static void run(fuzz_stage stage) {
    static const hw_vec3 vertices[] = {{0, 0, 0}, {3, 0, 0}, {0, 3, 0}, {0, 0, 3}};
    static const hw_triangle triangles[] = {{{0, 2, 1}}, {{0, 1, 3}}, {{0, 3, 2}}, {{1, 2, 3}}};
    hw_config config = fuzz_config();
    config.cache = true;
    config.cache_dir = fuzz_path((char[]){(char)('a' + stage), '\0'});
    hw_context *context = hw_context_create(&config);
    fuzz_run_stage(context, stage, &(hw_mesh){vertices, 4, triangles, 4}, 0);
    hw_context_destroy(context);
}

static void capture(entry *original, fuzz_stage stage) {
    run(stage);
    char pattern[] = "?/*[0-9a-f][0-9a-f].*";
    pattern[0] = (char)('a' + stage);
    glob_t found;
    if (glob(fuzz_path(pattern), 0, NULL, &found) != 0) {
        abort();
    }
    snprintf(original->path, sizeof original->path, "%s", found.gl_pathv[0]);
    globfree(&found);
    const char *digits = strrchr(original->path, '.') - 2 * (size_t)KEY_SIZE;
    for (size_t i = 0; i < KEY_SIZE; i++, digits += 2) {
        original->bytes[i] = (uint8_t)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    FILE *file = fopen(original->path, "rb");
    original->body_size = fread(original->bytes + KEY_SIZE, 1, MAX_ENTRY_SIZE, file) - KEY_SIZE;
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static entry originals[CACHED_STAGES], damaged;
    if (size < 2) {
        return 0;
    }
    fuzz_stage stage = data[0] % CACHED_STAGES;
    if (!*originals[stage].path) {
        capture(&originals[stage], stage);
    }
    damaged = originals[stage];
    uint8_t *body = damaged.bytes + KEY_SIZE;
    for (size_t at = 2; at + EDIT_SIZE <= size; at += EDIT_SIZE) {
        body[(size_t)(data[at] | data[at + 1] << 8) % damaged.body_size] = data[at + 2];
    }
    damaged.body_size -= data[1] % damaged.body_size;
    EVP_Digest(damaged.bytes, KEY_SIZE + damaged.body_size, body + damaged.body_size, NULL,
               EVP_sha256(), NULL);
    fuzz_write(damaged.path, body, damaged.body_size + KEY_SIZE);
    run(stage);
    return 0;
}
