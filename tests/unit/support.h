// What every C test shares: a task to run in, temporary files, and simple shapes.
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "base/text.h"
#include "geometry/mesh.h"

typedef void test_body(hw_task *task, hw_arena *arena);

// Defines a test that runs inside a call, with the cache off; a failure of the task fails it.
// List it with cmocka_unit_test(name).
#define TASK_TEST(name)                                                                            \
    static test_body name##_body;                                                                  \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        run_in_task(name##_body);                                                                  \
    }                                                                                              \
    static void name##_body(hw_task *task __attribute__((unused)),                                 \
                            hw_arena *arena __attribute__((unused)))

void run_in_task(test_body *body);

#define assert_near(actual, expected, tolerance)                                                   \
    check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *expression,
                const char *file, int line);

// Asserts that `work` fails with `status`, in a message that contains `fragment`.
void assert_fails(hw_task *task, void (*work)(hw_task *task, void *user), void *user,
                  hw_status status, const char *fragment);

// An empty folder that is removed with the arena.
const char *temporary_folder(hw_arena *arena);
// Writes `text` to `name` in `folder`, and returns the path.
const char *write_text(hw_arena *arena, const char *folder, const char *name, const char *text);

// Closed meshes that face outwards. The torus lies in the XY plane.
hw_mesh make_box(hw_arena *arena, hw_vec3 low, hw_vec3 high);
hw_mesh make_torus(hw_arena *arena, double major_radius, double minor_radius, uint32_t segments);

#endif
