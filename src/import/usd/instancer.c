#include "import/usd/instancer.h"

#include "base/text.h"

enum { SHOWN, INVISIBLE, INACTIVE };

// Even, so that an id of -1 is not the key that maps reserve.
static uint64_t id_key(double id) {
    return (uint64_t)(int64_t)hw_clamp(id, -0x1p62, 0x1p62) << 1;
}

static void hide(hw_arena *out, hw_usd_instancer *set, hw_usd_value ids, size_t how) {
    for (size_t i = 0; hw_usd_is_numeric(ids) && i < ids.count; i++) {
        hw_map_insert(out, &set->hidden, id_key(hw_usd_number_at(ids, i)), NULL)->index = how;
    }
}

static hw_usd_reals read_values(hw_arena *out, hw_usd_instancer *set, const hw_usd_prim *prim,
                                const char *name, size_t width) {
    hw_usd_reals values = hw_usd_get_reals(out, prim, name, width);
    if (values.count != 0 && values.count != set->indices.count) {
        set->fault = hw_format(out, "%s has %zu values for %zu instances", name, values.count,
                               set->indices.count);
    }
    for (size_t i = 0; i < values.count * width && !set->fault; i++) {
        if (!isfinite(values.items[i])) {
            set->fault = hw_format(out, "%s has a value that is not finite", name);
        }
    }
    return values;
}

static void read_prototypes(hw_arena *out, hw_usd_instancer *set, const hw_usd_stage *stage,
                            const hw_usd_prim *prim) {
    hw_string_list paths = hw_usd_get_targets(out, prim, "prototypes");
    set->prototypes = HW_ALLOC(out, const hw_usd_prim *, paths.count);
    set->prototype_count = paths.count;
    for (size_t i = 0; i < paths.count; i++) {
        const hw_usd_prim *prototype = hw_usd_find_prim(stage, paths.items[i]);
        set->prototypes[i] = prototype && prototype->active ? prototype : NULL;
        if (!prototype) {
            hw_warn(hw_arena_task(out), "%s: its prototype %s is not there",
                    hw_usd_prim_path(out, prim), paths.items[i]);
        }
    }
    for (size_t i = 0; i < set->indices.count && !set->fault; i++) {
        if ((size_t)set->indices.items[i] >= paths.count) {
            set->fault = hw_format(out, "instance %zu uses prototype %d, of %zu", i,
                                   set->indices.items[i], paths.count);
        }
    }
}

const hw_usd_instancer *hw_usd_read_instancer(hw_arena *out, const hw_usd_stage *stage,
                                              const hw_usd_prim *prim) {
    hw_usd_instancer *set = HW_NEW(out, hw_usd_instancer);
    set->indices = hw_usd_get_ints(out, prim, "protoIndices");
    set->positions = read_values(out, set, prim, "positions", 3);
    set->scales = read_values(out, set, prim, "scales", 3);
    set->orientations = read_values(out, set, prim, "orientationsf", 4);
    if (set->orientations.count == 0) {
        set->orientations = read_values(out, set, prim, "orientations", 4);
    }
    set->ids = hw_usd_get(out, prim, "ids");
    hide(out, set, hw_usd_get(out, prim, "invisibleIds"), INVISIBLE);
    hide(out, set, hw_usd_metadata(out, prim, NULL, "inactiveIds"), INACTIVE);
    read_prototypes(out, set, stage, prim);
    return set;
}

hw_usd_instance hw_usd_instance_at(const hw_usd_instancer *set, size_t index) {
    hw_pose pose = hw_identity_pose();
    hw_vec3 scale = {1, 1, 1};
    if (set->positions.count > 0) {
        memcpy(&pose.pos, &set->positions.items[3 * index], sizeof pose.pos);
    }
    if (set->orientations.count > 0) {
        memcpy(&pose.quat, &set->orientations.items[4 * index], sizeof pose.quat);
        pose.quat = hw_quat_normalize(pose.quat);
    }
    if (set->scales.count > 0) {
        memcpy(&scale, &set->scales.items[3 * index], sizeof scale);
    }
    bool has_id = hw_usd_is_numeric(set->ids) && index < set->ids.count;
    const hw_map_value *hidden = hw_map_find(
        &set->hidden, id_key(has_id ? hw_usd_number_at(set->ids, index) : (double)index));
    size_t how = hidden ? hidden->index : SHOWN;
    return (hw_usd_instance){how == INACTIVE ? NULL : set->prototypes[set->indices.items[index]],
                             hw_affine_from_pose(pose, scale), how == INVISIBLE};
}
