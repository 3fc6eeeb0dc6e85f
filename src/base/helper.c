#include "base/helper.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/helper_protocol.h"
#include "base/math.h"

enum { POLL_MILLISECONDS = 20, READ_SIZE = 1 << 18 };

// Many times what real files need. Draco data is the densest, at about a byte a triangle.
static const double BASE_SECONDS = 2, SECONDS_PER_BYTE = 5e-6;
static const double BASE_MEMORY = 1e9, MEMORY_PER_BYTE = 1000;
// The helper limits its own processor time. The clock only catches one that is stuck waiting.
static const double PATIENCE = 30;

typedef struct child {
    pid_t id; // Zero once it has been waited for.
    int socket;
    int status;
} child;

// Beside the file that holds this code, or where `make install` puts helpers relative to it.
static const char *find_near(hw_arena *out, const char *file, const char *program) {
    static const char *const places[] = {".", "../libexec/hullwright", "../../libexec/hullwright"};
    char resolved[PATH_MAX];
    for (size_t i = 0; i < HW_COUNT_OF(places) && realpath(file, resolved); i++) {
        const char *path =
            hw_format(out, "%s/%s/%s", hw_path_folder(out, resolved), places[i], program);
        if (access(path, X_OK) == 0) {
            return path;
        }
    }
    return NULL;
}

static const char *find_program(hw_arena *out, const char *program) {
    const char *chosen = secure_getenv("HULLWRIGHT_HELPER_DIR");
    if (chosen && *chosen) {
        return hw_format(out, "%s/%s", chosen, program);
    }
    Dl_info module;
    bool named = dladdr(&PATIENCE, &module) && module.dli_fname && module.dli_fname[0] == '/';
    const char *path = named ? find_near(out, module.dli_fname, program) : NULL;
    path = path ? path : find_near(out, "/proc/self/exe", program);
    return path ? path : hw_path_join(out, HW_HELPER_FOLDER, program);
}

static void wait_for(child *process) {
    while (waitpid(process->id, &process->status, 0) < 0 && errno == EINTR) {
    }
    process->id = 0;
}

static void stop(void *resource) {
    child *process = resource;
    if (process->id > 0) {
        kill(process->id, SIGKILL);
        wait_for(process);
    }
    if (process->socket >= 0) {
        close(process->socket);
    }
}

// The child reads and writes the other end of `process->socket`. Returns an errno value.
static int spawn(child *process, char *const arguments[]) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return errno;
    }
    process->socket = ends[0];
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (!error) {
        error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        error = error ? error : posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        error = error ? error
                      : posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
                                                         O_WRONLY, 0);
        error = error ? error
                      : posix_spawn(&process->id, arguments[0], &actions, NULL, arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(ends[1]);
    return error;
}

// Sends and receives at once, so that neither side waits on a full socket. False after `deadline`.
static bool converse(hw_task *task, int socket, hw_bytes request, hw_text *reply, double deadline) {
    while (hw_now() < deadline) {
        hw_check_cancel(task);
        struct pollfd watched = {socket, (short)(POLLIN | (request.size ? POLLOUT : 0))};
        if (poll(&watched, 1, POLL_MILLISECONDS) <= 0) {
            continue;
        }
        if (watched.revents & POLLOUT) {
            ssize_t sent = send(socket, request.data, request.size, MSG_DONTWAIT | MSG_NOSIGNAL);
            size_t done = sent > 0 ? (size_t)sent : 0;
            request = (hw_bytes){request.data + done, request.size - done};
            if (request.size == 0) {
                shutdown(socket, SHUT_WR);
            }
        }
        HW_RESERVE(reply->arena, reply, reply->count + READ_SIZE);
        ssize_t received = recv(socket, reply->items + reply->count, READ_SIZE, MSG_DONTWAIT);
        if (received > 0) {
            reply->count += (size_t)received;
            HW_CHECK_LIMIT(task, max_decompressed_size, reply->count, "bytes of decoded data");
        } else if (received == 0 || (errno != EAGAIN && errno != EINTR)) {
            return true;
        }
    }
    return false;
}

static void check_ending(const hw_reply *reply, const char *path, int status, bool in_time) {
    hw_helper_ending ending = {0};
    if (reply->rest.size >= sizeof ending) {
        memcpy(&ending, reply->rest.data + reply->rest.size - sizeof ending, sizeof ending);
    }
    if (ending.signature == HW_HELPER_SIGNATURE) {
        if (*ending.error) {
            hw_fail(reply->task, HW_ERROR_INPUT, "%s cannot read it: %.*s", reply->library,
                    HW_HELPER_ERROR_SIZE, ending.error);
        }
    } else if (!in_time || (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU)) {
        hw_fail(reply->task, HW_ERROR_INPUT, "%s did not finish reading it; it may be damaged",
                reply->library);
    } else if (WIFSIGNALED(status)) {
        hw_fail(reply->task, HW_ERROR_INPUT, "%s crashed while reading it; it may be damaged",
                reply->library);
    } else {
        hw_fail(reply->task, HW_ERROR_IO,
                "%s stopped without an answer; check that %s is installed", path, reply->library);
    }
}

hw_reply hw_run_helper(hw_arena *out, const char *library, const char *program,
                       const hw_text *request, size_t input_size) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    double seconds = ceil(BASE_SECONDS + SECONDS_PER_BYTE * (double)input_size);
    double memory = BASE_MEMORY + MEMORY_PER_BYTE * (double)input_size;
    const char *path = find_program(scratch, program);
    char *arguments[] = {(char *)path, hw_format(scratch, "%.0f", seconds),
                         hw_format(scratch, "%.0f", memory), NULL};
    child *process = HW_NEW(scratch, child);
    process->socket = -1;
    hw_defer(scratch, stop, process);
    int error = spawn(process, arguments);
    if (error) {
        hw_fail(task, HW_ERROR_IO,
                "reading it needs %s, which cannot be run: %s; install it, or set "
                "HULLWRIGHT_HELPER_DIR to its folder",
                path, strerror(error));
    }
    hw_text received = {.arena = out};
    bool in_time = converse(task, process->socket, (hw_bytes){request->items, request->count},
                            &received, hw_now() + PATIENCE * seconds);
    if (in_time) {
        wait_for(process);
    }
    hw_reply reply = {task, library, {received.items, received.count}};
    check_ending(&reply, path, process->status, in_time);
    hw_scratch_end(scratch);
    return reply;
}

void hw_append_record(hw_text *request, const void *bytes, size_t size) {
    const uint64_t declared = size, zeros = 0;
    hw_append_bytes(request, &declared, sizeof declared);
    hw_append_bytes(request, bytes, size);
    hw_append_bytes(request, &zeros, hw_record_padding(size));
}

void hw_reject_reply(const hw_reply *reply) {
    hw_fail(reply->task, HW_ERROR_INPUT, "%s made nothing valid of it; it may be damaged",
            reply->library);
}

const void *hw_reply_array(hw_reply *reply, size_t item_size, size_t *count) {
    hw_bytes rest = reply->rest;
    uint64_t size;
    if (rest.size < sizeof size) {
        hw_reject_reply(reply);
    }
    memcpy(&size, rest.data, sizeof size);
    size_t total = sizeof size + size + hw_record_padding(size);
    if (size > rest.size || total > rest.size || item_size == 0 || size % item_size != 0) {
        hw_reject_reply(reply);
    }
    reply->rest = (hw_bytes){rest.data + total, rest.size - total};
    *count = size / item_size;
    return rest.data + sizeof size;
}

const void *hw_reply_item(hw_reply *reply, size_t size) {
    size_t count;
    const void *item = hw_reply_array(reply, size, &count);
    if (count != 1) {
        hw_reject_reply(reply);
    }
    return item;
}
