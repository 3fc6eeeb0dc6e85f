#include "helper/serve.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// A limit that is already lower stays.
static void limit(int resource, rlim_t amount) {
    struct rlimit current;
    if (getrlimit(resource, &current) == 0 && amount < current.rlim_cur) {
        current.rlim_cur = amount;
        setrlimit(resource, &current);
    }
}

void serve_begin(int argument_count, char **arguments) {
    if (argument_count != 3) {
        fputs("Hullwright runs this program itself, to read some kinds of file.\n", stderr);
        exit(2);
    }
    limit(RLIMIT_CPU, strtoull(arguments[1], NULL, 10));
    limit(RLIMIT_AS, strtoull(arguments[2], NULL, 10));
    limit(RLIMIT_CORE, 0);
}

char *serve_read(size_t *size) {
    uint64_t declared;
    if (fread(&declared, sizeof declared, 1, stdin) != 1) {
        return NULL;
    }
    *size = declared;
    size_t padded = *size + hw_record_padding(*size);
    char *bytes = malloc(padded + 1);
    if (!bytes || fread(bytes, 1, padded, stdin) != padded) {
        serve_end("the request is incomplete, or too large");
    }
    return bytes;
}

void serve_write(const void *bytes, size_t size) {
    const uint64_t declared = size, zeros = 0;
    fwrite(&declared, sizeof declared, 1, stdout);
    if (size > 0) {
        fwrite(bytes, 1, size, stdout);
        fwrite(&zeros, 1, hw_record_padding(size), stdout);
    }
}

void serve_end(const char *error) {
    hw_helper_ending ending = {.signature = HW_HELPER_SIGNATURE};
    snprintf(ending.error, sizeof ending.error, "%s", error);
    serve_write(&ending, sizeof ending);
    // Destructors would only take time, or trip over memory that a bad file has damaged.
    _exit(fflush(stdout) == 0 ? 0 : 1);
}
