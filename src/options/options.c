#include "base/math.h"
#include "options/table.h"

static const uint32_t STAMP = 0x48570000U + sizeof(hw_options);

static const hw_option_group *const GROUPS[] = {
    &hw_morph_group,     &hw_stage_group,  &hw_physics_group,  &hw_material_group,
    &hw_collision_group, &hw_repair_group, &hw_decimate_group, &hw_decompose_group,
    &hw_remesh_group,    &hw_tet_group,    &hw_sdf_group,      &hw_particle_group,
    &hw_output_group,    &hw_render_group,
};

const hw_option_group *hw_option_group_at(size_t index) {
    return index < HW_COUNT_OF(GROUPS) ? GROUPS[index] : NULL;
}

static size_t word_count(const hw_option *option) {
    size_t count = 0;
    while (option->words && option->words[count]) {
        count++;
    }
    return count;
}

static size_t real_count(hw_option_type type) {
    return type == HW_OPTION_REAL ? 1 : type == HW_OPTION_VEC3 ? 3 : type == HW_OPTION_QUAT ? 4 : 0;
}

static void set_default(const hw_option *option, void *field) {
    switch (option->type) {
    case HW_OPTION_BOOL:
        *(bool *)field = option->initial != 0;
        break;
    case HW_OPTION_SWITCH:
    case HW_OPTION_CHOICE:
        *(int *)field = (int)option->initial;
        break;
    case HW_OPTION_INTEGER:
        *(int64_t *)field = (int64_t)option->initial;
        break;
    case HW_OPTION_STRINGS:
        *(hw_string_list *)field = (hw_string_list){option->words, word_count(option)};
        break;
    default:
        for (size_t i = 0; i < real_count(option->type); i++) {
            ((double *)field)[i] = option->initial;
        }
    }
}

hw_options hw_default_options(void) {
    hw_options options = {.stamp = STAMP};
    for (size_t g = 0; g < HW_COUNT_OF(GROUPS); g++) {
        for (size_t i = 0; i < GROUPS[g]->count; i++) {
            const hw_option *option = &GROUPS[g]->options[i];
            set_default(option, (char *)&options + option->offset);
        }
    }
    return options;
}

static void check_range(hw_task *task, const char *name, double value, double low, double high) {
    if (value >= low && value <= high) {
        return;
    }
    if (high >= 1e15 && value < low) {
        hw_fail(task, HW_ERROR_ARGUMENT, "%s must be at least %g, not %g", name, low, value);
    }
    hw_fail(task, HW_ERROR_ARGUMENT, "%s must be from %g to %g, not %g", name, low, high, value);
}

static void check_option(hw_task *task, const hw_option *option, const void *field) {
    if (option->type == HW_OPTION_INTEGER) {
        check_range(task, option->name, (double)*(const int64_t *)field, option->low, option->high);
    } else if (option->type == HW_OPTION_SWITCH) {
        check_range(task, option->name, *(const int *)field, HW_AUTO, HW_ON);
    } else if (option->type == HW_OPTION_CHOICE) {
        check_range(task, option->name, *(const int *)field, 0, (double)word_count(option) - 1);
    }
    const double *reals = field;
    size_t count = real_count(option->type);
    bool unset = isnan(option->initial);
    for (size_t i = 0; i < count; i++) {
        unset = unset && isnan(reals[i]);
    }
    for (size_t i = 0; i < count && !unset; i++) {
        check_range(task, option->name, reals[i], option->low, option->high);
    }
}

hw_options hw_checked_options(hw_task *task, const hw_options *options) {
    if (!options) {
        return hw_default_options();
    }
    if (options->stamp != STAMP) {
        hw_fail(task, HW_ERROR_ARGUMENT, "options must start from hw_default_options()");
    }
    for (size_t g = 0; g < HW_COUNT_OF(GROUPS); g++) {
        for (size_t i = 0; i < GROUPS[g]->count; i++) {
            const hw_option *option = &GROUPS[g]->options[i];
            check_option(task, option, (const char *)options + option->offset);
        }
    }
    return *options;
}
