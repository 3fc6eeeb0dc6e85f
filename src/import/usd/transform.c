// The transform ops of UsdGeomXformable.
#include "import/usd/importer.h"

static hw_affine rotation_affine(hw_quat rotation) {
    return (hw_affine){.linear = hw_mat3_from_quat(rotation)};
}

// Exact at right angles, so that boxes which are square to the world stay so.
static hw_affine turn_about(int axis, double degrees) {
    double sine = sin(hw_radians(degrees)), cosine = cos(hw_radians(degrees));
    if (fmod(degrees, 90) == 0) {
        sine = round(sine), cosine = round(cosine);
    }
    int u = (axis + 1) % 3, v = (axis + 2) % 3;
    hw_affine turn = hw_identity_affine();
    turn.linear.m[u][u] = turn.linear.m[v][v] = cosine;
    turn.linear.m[v][u] = sine;
    turn.linear.m[u][v] = -sine;
    return turn;
}

// USD's matrices multiply row vectors.
static hw_affine matrix_op(hw_task *task, const hw_usd_prim *prim, const char *name) {
    double m[16];
    if (!hw_usd_get_numbers(task, prim, name, 16, m)) {
        return hw_identity_affine();
    }
    hw_mat3 linear = hw_mat3_from_columns(hw_v3(m[0], m[1], m[2]), hw_v3(m[4], m[5], m[6]),
                                          hw_v3(m[8], m[9], m[10]));
    return (hw_affine){linear, {m[12], m[13], m[14]}};
}

// The value of an op that has three components, or one if `axes` is a single letter.
static hw_vec3 op_vector(hw_task *task, const hw_usd_prim *prim, const char *name, const char *axes,
                         size_t axis_count, double neutral) {
    if (axis_count != 1) {
        return hw_usd_vec3_or(task, prim, name, hw_v3(neutral, neutral, neutral));
    }
    double value = hw_usd_real_or(task, prim, name, neutral);
    return hw_v3(*axes == 'X' ? value : neutral, *axes == 'Y' ? value : neutral,
                 *axes == 'Z' ? value : neutral);
}

static hw_affine read_op(const hw_usd_importer *importer, const hw_usd_prim *prim,
                         const char *name) {
    hw_task *task = importer->task;
    const char *type = hw_starts_with(name, "xformOp:") ? name + strlen("xformOp:") : "";
    const char *axes = type + strcspn(type, "XYZ:");
    size_t axis_count = strspn(axes, "XYZ");
    hw_affine op = hw_identity_affine();
    if (hw_starts_with(type, "translate")) {
        op.translation = op_vector(task, prim, name, axes, axis_count, 0);
    } else if (hw_starts_with(type, "scale")) {
        op.linear = hw_mat3_diagonal(op_vector(task, prim, name, axes, axis_count, 1));
    } else if (hw_starts_with(type, "rotate") && axis_count > 0) {
        hw_vec3 angles = op_vector(task, prim, name, axes, axis_count, 0);
        for (size_t i = 0; i < axis_count; i++) {
            op = hw_affine_mul(turn_about(axes[i] - 'X', hw_component(angles, axes[i] - 'X')), op);
        }
    } else if (hw_starts_with(type, "orient")) {
        op = rotation_affine(hw_usd_rotation(task, prim, name));
    } else if (hw_starts_with(type, "transform")) {
        op = matrix_op(task, prim, name);
    } else {
        hw_warn(task, "%s: the transform op \"%s\" is unknown, and is ignored",
                hw_usd_path(importer, prim), name);
    }
    return op;
}

static bool is_finite(hw_affine a) {
    return isfinite(hw_mat3_determinant(a.linear)) && hw_vec3_finite(a.translation);
}

hw_affine hw_usd_world_of(const hw_usd_importer *importer, const hw_usd_prim *prim,
                          hw_affine parent, bool *resets) {
    if (prim->type_name[0] == '\0' || hw_equal(prim->type_name, "Scope")) {
        return parent;
    }
    hw_string_list order = hw_usd_get_strings(importer->scratch, prim, "xformOpOrder");
    hw_affine world = parent;
    for (size_t i = 0; i < order.count; i++) {
        const char *name = order.items[i];
        if (hw_equal(name, "!resetXformStack!")) {
            world = importer->stage_to_scene;
            if (resets) {
                *resets = true;
            }
        } else if (hw_starts_with(name, "!invert!")) {
            hw_affine op = read_op(importer, prim, name + strlen("!invert!"));
            world = hw_affine_mul(world, hw_affine_inverse(op));
        } else {
            world = hw_affine_mul(world, read_op(importer, prim, name));
        }
    }
    if (order.count > 0 && !is_finite(world)) {
        hw_fail(importer->task, HW_ERROR_INPUT, "%s: its transform is not finite",
                hw_usd_path(importer, prim));
    }
    return world;
}
