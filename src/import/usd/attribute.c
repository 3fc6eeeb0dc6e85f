// Attributes with their schemas' fallback values.
#include "import/usd/importer.h"

static _Noreturn void fail_not_finite(hw_task *task, const hw_usd_prim *prim, const char *name) {
    hw_fail(task, HW_ERROR_INPUT, "%s.%s is not a finite number",
            hw_usd_prim_path(hw_scratch_begin(task), prim), name);
}

double hw_usd_real_or(hw_task *task, const hw_usd_prim *prim, const char *name, double fallback) {
    if (hw_usd_get_real(task, prim, name, &fallback) && isnan(fallback)) {
        fail_not_finite(task, prim, name);
    }
    return fallback;
}

bool hw_usd_bool_or(hw_task *task, const hw_usd_prim *prim, const char *name, bool fallback) {
    hw_usd_get_bool(task, prim, name, &fallback);
    return fallback;
}

double hw_usd_bound_or(hw_task *task, const hw_usd_prim *prim, const char *name, double unit,
                       double none) {
    double value = hw_usd_real_or(task, prim, name, -1);
    return value < 0 || value > HW_USD_HUGE ? none : value * unit;
}

hw_vec3 hw_usd_vec3_or(hw_task *task, const hw_usd_prim *prim, const char *name, hw_vec3 fallback) {
    if (hw_usd_get_vec3(task, prim, name, &fallback) && !hw_vec3_finite(fallback)) {
        fail_not_finite(task, prim, name);
    }
    return fallback;
}

hw_quat hw_usd_rotation(hw_task *task, const hw_usd_prim *prim, const char *name) {
    hw_quat q = hw_identity_quat();
    if (hw_usd_get_quat(task, prim, name, &q) && !isfinite(q.w + q.x + q.y + q.z)) {
        fail_not_finite(task, prim, name);
    }
    return hw_quat_normalize(q);
}

int hw_usd_axis_or(hw_arena *scratch, const hw_usd_prim *prim, const char *name, int fallback) {
    const char *token = hw_usd_get_string(scratch, prim, name, NULL);
    if (token && (token[0] < 'X' || token[0] > 'Z' || token[1] != '\0')) {
        hw_fail(hw_arena_task(scratch), HW_ERROR_INPUT, "%s.%s is \"%s\", and must be X, Y or Z",
                hw_usd_prim_path(scratch, prim), name, token);
    }
    return token ? token[0] - 'X' : fallback;
}

const char *hw_usd_instance_of(const char *applied, const char *schema) {
    return hw_starts_with(applied, schema) ? applied + strlen(schema) : NULL;
}
