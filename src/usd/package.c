#include "usd/package.h"

#include <limits.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <strings.h>

#include "usd/writer.h"

enum {
    MAX_NAME_SIZE = 4096,
    DATA_ALIGNMENT = 64, // Of each file in a package.
    LOCAL_HEADER_SIZE = 30,
    CENTRAL_HEADER_SIZE = 46,
    END_RECORD_SIZE = 22,
    EXTRA_HEADER_SIZE = 4,
    PADDING_FIELD_ID = 0x1986, // As OpenUSD writes it.
    MAX_DEFLATE_RATIO = 1032,
};

typedef struct member {
    const char *name;
    unz64_file_pos position;
} member;

struct hw_usd_package {
    const char *path;
    hw_bytes bytes;
    HW_ARRAY(member) members;
    hw_string_map places; // From a name to its index in `members`.
};

// A file in memory, for minizip. It cannot grow past `capacity`, so no callback allocates.
typedef struct stream {
    char *data;
    size_t size, capacity, position;
} stream;

static voidpf open_stream(voidpf opaque, const void *name, int mode) {
    (void)name, (void)mode;
    return opaque;
}

static uLong read_stream(voidpf opaque, voidpf handle, void *buffer, uLong size) {
    (void)opaque;
    stream *file = handle;
    size = hw_min_size(size, file->size - file->position);
    memcpy(buffer, file->data + file->position, size);
    file->position += size;
    return size;
}

static uLong write_stream(voidpf opaque, voidpf handle, const void *buffer, uLong size) {
    (void)opaque;
    stream *file = handle;
    size = hw_min_size(size, file->capacity - file->position);
    memcpy(file->data + file->position, buffer, size);
    file->position += size;
    file->size = hw_max_size(file->size, file->position);
    return size;
}

static ZPOS64_T tell_stream(voidpf opaque, voidpf handle) {
    (void)opaque;
    return ((stream *)handle)->position;
}

static long seek_stream(voidpf opaque, voidpf handle, ZPOS64_T offset, int origin) {
    (void)opaque;
    stream *file = handle;
    size_t base = origin == ZLIB_FILEFUNC_SEEK_CUR   ? file->position
                  : origin == ZLIB_FILEFUNC_SEEK_END ? file->size
                                                     : 0;
    if (offset > file->size - base) {
        return -1;
    }
    file->position = base + offset;
    return 0;
}

static int succeed(voidpf opaque, voidpf handle) {
    (void)opaque, (void)handle;
    return 0;
}

static zlib_filefunc64_def stream_functions(stream *file) {
    return (zlib_filefunc64_def){open_stream, read_stream, write_stream, tell_stream,
                                 seek_stream, succeed,     succeed,      file};
}

static void check_archive(hw_arena *arena, const hw_usd_package *package, bool holds) {
    if (!holds) {
        hw_fail(hw_arena_task(arena), HW_ERROR_INPUT,
                "%s: the package is not a zip archive, or is damaged or encrypted", package->path);
    }
}

static void close_archive(void *archive) {
    unzClose(archive);
}

static unzFile open_archive(hw_arena *scratch, const hw_usd_package *package) {
    stream *file = HW_NEW(scratch, stream);
    *file = (stream){(char *)package->bytes.data, package->bytes.size};
    zlib_filefunc64_def functions = stream_functions(file);
    unzFile archive = unzOpen2_64(package->path, &functions);
    check_archive(scratch, package, archive);
    hw_defer(scratch, close_archive, archive);
    return archive;
}

const hw_usd_package *hw_usd_open_package(hw_arena *out, hw_bytes bytes, const char *path) {
    hw_usd_package *package = HW_NEW(out, hw_usd_package);
    *package = (hw_usd_package){path, bytes};
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    unzFile archive = open_archive(scratch, package);
    int status = unzGoToFirstFile(archive);
    for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
        char name[MAX_NAME_SIZE + 1] = {0};
        member entry;
        check_archive(
            out, package,
            !unzGetCurrentFileInfo64(archive, NULL, name, MAX_NAME_SIZE, NULL, 0, NULL, 0) &&
                !unzGetFilePos64(archive, &entry.position));
        size_t size = strlen(name);
        for (char *slash = name; (slash = strchr(slash, '\\'));) {
            *slash = '/';
        }
        if (size && name[size - 1] != '/') {
            entry.name = hw_string_copy(out, name);
            hw_string_map_insert(out, &package->places, name, size, NULL)->index =
                package->members.count;
            HW_PUSH(out, &package->members, entry);
        }
    }
    check_archive(out, package, status == UNZ_END_OF_LIST_OF_FILE && package->members.count);
    hw_scratch_end(scratch);
    return package;
}

const char *hw_usd_package_root(const hw_usd_package *package) {
    return package->members.items[0].name;
}

const char *hw_usd_package_find(const hw_usd_package *package, const char *name) {
    const hw_map_value *place = hw_string_map_find(&package->places, name, strlen(name));
    if (place) {
        return package->members.items[place->index].name;
    }
    for (size_t i = 0; i < package->members.count; i++) {
        if (strcasecmp(package->members.items[i].name, name) == 0) {
            return package->members.items[i].name;
        }
    }
    return NULL;
}

hw_bytes hw_usd_package_read(hw_arena *out, const hw_usd_package *package, const char *name) {
    hw_task *task = hw_arena_task(out);
    size_t index = hw_string_map_find(&package->places, name, strlen(name))->index;
    hw_arena *scratch = hw_scratch_begin(task);
    unzFile archive = open_archive(scratch, package);
    unz_file_info64 info;
    check_archive(out, package,
                  !unzGoToFilePos64(archive, &package->members.items[index].position) &&
                      !unzGetCurrentFileInfo64(archive, &info, NULL, 0, NULL, 0, NULL, 0) &&
                      !(info.flag & 1) && !unzOpenCurrentFile(archive));
    hw_bytes bytes = {.size = info.uncompressed_size};
    if (info.compression_method == 0) {
        size_t offset = unzGetCurrentFileZStreamPos64(archive);
        check_archive(out, package,
                      offset <= package->bytes.size && bytes.size <= package->bytes.size - offset);
        bytes.data = package->bytes.data + offset;
    } else {
        HW_CHECK_LIMIT(task, max_decompressed_size, bytes.size, "bytes in a file of a package");
        check_archive(out, package,
                      bytes.size <= INT_MAX &&
                          bytes.size / MAX_DEFLATE_RATIO <= package->bytes.size);
        char *data = hw_alloc(out, bytes.size, 1);
        check_archive(out, package,
                      unzReadCurrentFile(archive, data, (unsigned)bytes.size) == (int)bytes.size &&
                          !unzCloseCurrentFile(archive));
        bytes.data = data;
    }
    hw_scratch_end(scratch);
    return bytes;
}

// Stores a file, with an extra field in its header that brings its data to a multiple of 64 bytes.
static bool store_file(zipFile archive, size_t position, hw_usd_package_file file) {
    size_t unpadded = position + LOCAL_HEADER_SIZE + strlen(file.name) + EXTRA_HEADER_SIZE;
    size_t padding = (DATA_ALIGNMENT - unpadded % DATA_ALIGNMENT) % DATA_ALIGNMENT;
    uint8_t extra[EXTRA_HEADER_SIZE + DATA_ALIGNMENT] = {PADDING_FIELD_ID & 0xff,
                                                         PADDING_FIELD_ID >> 8, (uint8_t)padding};
    // A fixed date keeps the bytes the same from run to run.
    zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    return !zipOpenNewFileInZip(archive, file.name, &info, extra, EXTRA_HEADER_SIZE + padding, NULL,
                                0, NULL, 0, 0) &&
           !zipWriteInFileInZip(archive, file.bytes.data, (unsigned)file.bytes.size) &&
           !zipCloseFileInZip(archive);
}

hw_bytes hw_usd_pack(hw_arena *out, const hw_usd_package_file *files, size_t count) {
    stream file = {.capacity = END_RECORD_SIZE};
    for (size_t i = 0; i < count; i++) {
        file.capacity += LOCAL_HEADER_SIZE + EXTRA_HEADER_SIZE + DATA_ALIGNMENT +
                         CENTRAL_HEADER_SIZE + 2 * strlen(files[i].name) + files[i].bytes.size;
    }
    if (file.capacity >= UINT32_MAX || count >= UINT16_MAX) {
        hw_fail(hw_arena_task(out), HW_ERROR_UNSUPPORTED,
                "a .usdz holds less than 4 GiB, in fewer than 65,535 files; write .usda instead");
    }
    file.data = hw_alloc(out, file.capacity, 1);
    zlib_filefunc64_def functions = stream_functions(&file);
    zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
    bool stored = archive;
    for (size_t i = 0; i < count && stored; i++) {
        stored = store_file(archive, file.size, files[i]);
    }
    if (!archive || zipClose(archive, NULL) || !stored) {
        hw_fail(hw_arena_task(out), HW_ERROR_MEMORY, "out of memory while packing a .usdz");
    }
    return (hw_bytes){file.data, file.size};
}
