#include "helper/ply.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "helper/serve.h"

enum { MAX_PROPERTIES = 256 };

static const char *const BLANKS = " \t\r\n";

typedef struct property {
    size_t count_size; // Bytes in a list's length, or 0 if it is not a list.
    size_t size;
} property;

typedef struct element {
    unsigned long long count;
    property properties[MAX_PROPERTIES];
    size_t property_count;
} element;

typedef struct body {
    const char *at, *end;
    bool ascii, big_endian;
} body;

static size_t type_size(const char *name) {
    static const char *const names[] = {" char uchar int8 uint8 ", " short ushort int16 uint16 ",
                                        " int uint int32 uint32 float float32 ",
                                        " double float64 "};
    char word[16];
    snprintf(word, sizeof word, " %s ", name);
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        if (strstr(names[i], word)) {
            return (size_t)1 << i;
        }
    }
    serve_end("its header has a property of an unknown type");
}

// Returns the number as a whole one, which matters only for the length of a list.
static unsigned long long take_number(body *data, size_t size) {
    if (data->ascii) {
        data->at += strspn(data->at, BLANKS);
        size = strcspn(data->at, BLANKS);
    }
    if (size == 0 || size > (size_t)(data->end - data->at)) {
        serve_end("it holds less than its header declares; it may be truncated");
    }
    unsigned long long number = data->ascii ? strtoull(data->at, NULL, 10) : 0;
    for (size_t i = 0; !data->ascii && i < size; i++) {
        number = number << 8 | (unsigned char)data->at[data->big_endian ? i : size - 1 - i];
    }
    data->at += size;
    return number;
}

static void skip_element(body *data, const element *layout) {
    for (unsigned long long i = 0; layout->property_count > 0 && i < layout->count; i++) {
        for (size_t p = 0; p < layout->property_count; p++) {
            property field = layout->properties[p];
            unsigned long long count = field.count_size ? take_number(data, field.count_size) : 1;
            while (count-- > 0) {
                take_number(data, field.size);
            }
        }
    }
}

static const char *next_word(char **rest) {
    const char *word = strtok_r(NULL, BLANKS, rest);
    return word ? word : "";
}

// `header` is overwritten.
static void check_length(char *header, body data) {
    element current = {0};
    char *lines, *words;
    for (char *line = strtok_r(header, "\r\n", &lines); line;
         line = strtok_r(NULL, "\r\n", &lines)) {
        const char *keyword = strtok_r(line, BLANKS, &words);
        keyword = keyword ? keyword : "";
        const char *first = *keyword ? next_word(&words) : "";
        if (strcmp(keyword, "format") == 0) {
            data.ascii = strcmp(first, "ascii") == 0;
            data.big_endian = strcmp(first, "binary_big_endian") == 0;
        } else if (strcmp(keyword, "element") == 0) {
            skip_element(&data, &current);
            current.count = strtoull(next_word(&words), NULL, 10);
            current.property_count = 0;
        } else if (strcmp(keyword, "property") == 0 && current.property_count < MAX_PROPERTIES) {
            bool is_list = strcmp(first, "list") == 0;
            property *field = &current.properties[current.property_count++];
            field->count_size = is_list ? type_size(next_word(&words)) : 0;
            field->size = type_size(is_list ? next_word(&words) : first);
        }
    }
    skip_element(&data, &current);
}

const char *prepare_ply(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    // There is room for one more byte before the file, and for a terminator after it.
    char *memory =
        file && fstat(fileno(file), &status) == 0 ? calloc((size_t)status.st_size + 2, 1) : NULL;
    if (!memory) {
        serve_end("the file cannot be loaded");
    }
    char *text = memory + 1;
    *size = fread(text, 1, (size_t)status.st_size, file);
    fclose(file);

    char *line_end = strstr(text, "\nend_header");
    line_end = line_end ? strchr(line_end + 1, '\n') : NULL;
    if (!line_end) {
        serve_end("it has no end_header line; it is truncated, or not a PLY file");
    }
    char *header = strndup(text, (size_t)(line_end - text));
    if (!header) {
        serve_end("out of memory");
    }
    check_length(header, (body){line_end + 1, text + *size});
    free(header);
    if (line_end[-1] == '\r') {
        return text;
    }
    // After CR LF, Assimp skips nothing more.
    memmove(memory, text, (size_t)(line_end - text));
    line_end[-1] = '\r';
    ++*size;
    return memory;
}
