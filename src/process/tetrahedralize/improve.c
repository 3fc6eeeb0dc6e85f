// Edits are tried on each poor element from the mildest to the boldest, after Klingner and
// Shewchuk, "Aggressive tetrahedral mesh improvement" (2007).
#include "process/tetrahedralize/improve.h"

#include "process/tetrahedralize/edits.h"

enum { GENTLE_PASSES = 3, BOLD_PASSES = 6, CANCEL_INTERVAL = 1024 };

// Degrees above the bound: what gentle edits aim for, and a margin for bold ones and for rounding.
static const double GOAL_MARGIN = 8;
static const double BOLD_MARGIN = 3;
static const double SAFETY_MARGIN = 0.05;
// Shares of the tolerance by which edits may move the boundary, as they grow bolder.
static const double GENTLE_DRIFT = 0.15;
static const double BOLD_DRIFTS[] = {0.3, 0.5, 0.8};

static const int EDGES[6][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};

static bool try_flips(hw_editor *editor, uint32_t element) {
    hw_tet tet = editor->mesh->elements.items[element].tet;
    for (int e = 0; e < 6; e++) {
        if (hw_flip_edge(editor, tet.v[EDGES[e][0]], tet.v[EDGES[e][1]])) {
            return true;
        }
    }
    for (uint32_t corner = 0; corner < 4; corner++) {
        if (hw_flip_face(editor, element, corner)) {
            return true;
        }
    }
    return false;
}

static bool try_moves(hw_editor *editor, uint32_t element, double wanted) {
    hw_tet tet = editor->mesh->elements.items[element].tet;
    for (int k = 0; k < 4; k++) {
        if (hw_optimise_vertex(editor, tet.v[k]) &&
            editor->mesh->elements.items[element].quality >= wanted) {
            return true;
        }
    }
    return false;
}

static bool try_resampling(hw_editor *editor, uint32_t element) {
    hw_tet tet = editor->mesh->elements.items[element].tet;
    for (int e = 0; e < 12; e++) {
        if (hw_collapse_edge(editor, tet.v[EDGES[e / 2][e % 2]], tet.v[EDGES[e / 2][1 - e % 2]])) {
            return true;
        }
    }
    for (int e = 0; e < 6; e++) {
        if (hw_split_edge(editor, tet.v[EDGES[e][0]], tet.v[EDGES[e][1]], false)) {
            return true;
        }
    }
    return false;
}

// Works on each element below `wanted`, and on those that this makes, up to a point. Returns how
// many there were.
static size_t sweep(hw_task *task, hw_editor *editor, double wanted, double resample_below) {
    hw_tet_mesh *mesh = editor->mesh;
    size_t poor = 0;
    size_t end = 2 * mesh->elements.count;
    for (uint32_t e = 0; e < mesh->elements.count && e < end; e++) {
        if (mesh->elements.items[e].removed || mesh->elements.items[e].quality >= wanted) {
            continue;
        }
        if (poor++ % CANCEL_INTERVAL == 0) {
            hw_progress(task, "tetrahedralize", editor->keeps_shape ? 0.7 : 0.8);
        }
        if (!try_flips(editor, e) && !try_moves(editor, e, wanted) &&
            mesh->elements.items[e].quality < resample_below) {
            try_resampling(editor, e);
        }
    }
    return poor;
}

static void split_longest_edge(hw_editor *editor, hw_tet tet) {
    const hw_vec3 *p = editor->mesh->points.items;
    const int *longest = EDGES[0];
    for (int e = 1; e < 6; e++) {
        if (hw_distance_squared(p[tet.v[EDGES[e][0]]], p[tet.v[EDGES[e][1]]]) >
            hw_distance_squared(p[tet.v[longest[0]]], p[tet.v[longest[1]]])) {
            longest = EDGES[e];
        }
    }
    hw_split_edge(editor, tet.v[longest[0]], tet.v[longest[1]], true);
}

static bool split_large_elements(hw_editor *editor, double max_volume) {
    hw_tet_mesh *mesh = editor->mesh;
    size_t before = mesh->elements.count;
    for (size_t e = 0; max_volume < INFINITY && e < mesh->elements.count; e++) {
        hw_element element = mesh->elements.items[e];
        if (!element.removed && hw_tet_volume(mesh->points.items, element.tet) > max_volume) {
            split_longest_edge(editor, element.tet);
        }
    }
    return mesh->elements.count > before;
}

void hw_improve(hw_task *task, hw_tet_mesh *mesh, hw_element_bounds bounds) {
    double floor = hw_quality_of_angle(bounds.min_dihedral + SAFETY_MARGIN);
    double goal = hw_quality_of_angle(bounds.min_dihedral + GOAL_MARGIN);
    hw_editor editor = {
        mesh, goal, GENTLE_DRIFT * bounds.tolerance, true, {mesh->arena, HW_NO_INDEX}};
    split_large_elements(&editor, bounds.max_volume);
    for (int pass = 0; pass < GENTLE_PASSES; pass++) {
        sweep(task, &editor, pass < 2 ? goal : floor, pass == 0 ? -1 : floor);
        if (pass == 0) {
            hw_centre_vertices(task, &editor);
        }
    }
    editor.keeps_shape = false;
    editor.goal = hw_quality_of_angle(bounds.min_dihedral + BOLD_MARGIN);
    for (size_t pass = 0; pass < BOLD_PASSES * HW_COUNT_OF(BOLD_DRIFTS); pass++) {
        editor.max_drift = BOLD_DRIFTS[pass / BOLD_PASSES] * bounds.tolerance;
        if (!split_large_elements(&editor, bounds.max_volume) &&
            sweep(task, &editor, floor, floor) == 0) {
            break;
        }
    }
    split_large_elements(&editor, bounds.max_volume);
    floor = hw_min(floor, hw_quality_of_angle(HW_SURE_DIHEDRAL + SAFETY_MARGIN));
    for (uint32_t e = 0; e < mesh->elements.count; e++) {
        if (!mesh->elements.items[e].removed && mesh->elements.items[e].quality < floor) {
            hw_remove_element(mesh, e);
        }
    }
}
