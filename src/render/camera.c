#include "render/camera.h"

// From the front (-Y), to the right and above.
static const hw_vec3 USUAL_VIEW = {0.7, -1, 0.65};
// The share of the picture that the scene fills.
static const double FILL = 0.88;
// A floor is static, this much wider than it is thick, and this much wider than all the rest.
static const double FLOOR_FLATNESS = 20, FLOOR_WIDTH = 3;
// Past this many corners in all, instances are framed by their boxes.
enum { MAX_FRAMED_CORNERS = 6000000 };

typedef struct subject {
    const hw_world *worlds;
    size_t world_count;
    double max_floor_width; // A wider floor is left out.
    bool by_boxes;
} subject;

static bool is_floor(const hw_instance *instance, double min_width) {
    hw_vec3 size = hw_box_size(hw_instance_bounds(instance));
    return instance->is_static &&
           hw_min(size.x, size.y) > hw_max(FLOOR_FLATNESS * size.z, min_width);
}

static subject find_subject(const hw_world *worlds, size_t count) {
    hw_box rest = hw_empty_box();
    size_t corners = 0;
    for (const hw_world *world = worlds; world < worlds + count; world++) {
        for (size_t i = 0; i < world->instances.count; i++) {
            const hw_instance *instance = &world->instances.items[i];
            corners += 3 * instance->shape->mesh.triangle_count;
            if (!is_floor(instance, 0)) {
                rest = hw_box_union(rest, hw_instance_bounds(instance));
            }
        }
    }
    double width = hw_longest_side(rest) > 0 ? FLOOR_WIDTH * hw_longest_side(rest) : INFINITY;
    return (subject){worlds, count, width, corners > MAX_FRAMED_CORNERS};
}

// How far the subject reaches along each of some directions.
typedef struct support {
    hw_vec3 directions[6];
    double reach[6];
} support;

static void reach_instance(support *found, const hw_instance *instance, bool by_box) {
    const hw_mesh *mesh = &instance->shape->mesh;
    hw_box box = instance->shape->bvh.bounds;
    for (int k = 0; k < 6; k++) {
        hw_vec3 local =
            hw_mat3_apply(hw_mat3_transpose(instance->to_world.linear), found->directions[k]);
        double reach = -INFINITY;
        if (by_box || mesh->triangle_count == 0) {
            reach = hw_dot(local, hw_box_centre(box)) +
                    hw_dot(hw_vec3_abs(local), hw_box_size(box)) / 2;
        }
        for (size_t i = 0; i < 3 * mesh->triangle_count && !by_box; i++) {
            reach = hw_max(reach, hw_dot(local, hw_corner(mesh, i / 3, (int)(i % 3))));
        }
        reach += hw_dot(found->directions[k], instance->to_world.translation);
        found->reach[k] = hw_max(found->reach[k], reach);
    }
}

static void reach_subject(support *found, const subject *framed) {
    for (int k = 0; k < 6; k++) {
        found->reach[k] = -INFINITY;
    }
    for (size_t w = 0; w < framed->world_count; w++) {
        const hw_world *world = &framed->worlds[w];
        for (size_t i = 0; i < world->instances.count; i++) {
            if (!is_floor(&world->instances.items[i], framed->max_floor_width)) {
                reach_instance(found, &world->instances.items[i], framed->by_boxes);
            }
        }
    }
    for (int k = 0; k < 6; k++) {
        found->reach[k] = isfinite(found->reach[k]) ? found->reach[k] : 1; // An empty scene.
    }
}

static hw_box subject_bounds(const subject *framed) {
    support box = {{{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    reach_subject(&box, framed);
    const double *reach = box.reach;
    return (hw_box){{-reach[0], -reach[1], -reach[2]}, {reach[3], reach[4], reach[5]}};
}

// Leans towards the broadest side, so that something flat is not seen edge on.
static hw_vec3 view_direction(hw_vec3 size) {
    hw_vec3 sides = hw_normalize(hw_v3(size.y * size.z, size.x * size.z, size.x * size.y));
    hw_vec3 weights =
        hw_add(hw_v3(sqrt(sides.x), sqrt(sides.y), sqrt(sides.z)), hw_v3(0.3, 0.3, 0.3));
    return hw_negate(hw_normalize(hw_mul(USUAL_VIEW, weights)));
}

static void aim(hw_camera *camera, hw_vec3 forward) {
    hw_vec3 right = hw_cross(forward, hw_v3(0, 0, 1));
    camera->forward = forward;
    camera->right = hw_length(right) > 1e-9 ? hw_normalize(right) : hw_v3(1, 0, 0);
    camera->up = hw_cross(camera->right, forward);
}

// The nearest position on a line through `target` from which all is seen. A camera that is `free`
// also moves sideways, to put the subject in the middle.
static hw_vec3 fit(const hw_camera *camera, const subject *framed, hw_vec3 target, bool free) {
    hw_vec3 axes[] = {camera->right, camera->up};
    double slopes[] = {FILL * camera->pixel_size * (double)camera->width / 2,
                       FILL * camera->pixel_size * (double)camera->height / 2};
    support sides = {.directions[4] = hw_negate(camera->forward)};
    for (int k = 0; k < 4; k++) {
        hw_vec3 outwards = hw_scale(axes[k / 2], k % 2 ? -1 : 1);
        sides.directions[k] = hw_add_scaled(outwards, camera->forward, -slopes[k / 2]);
    }
    reach_subject(&sides, framed);

    hw_vec3 position = target;
    double distance = sides.reach[4] + hw_dot(camera->forward, target) + 0.01 * camera->extent;
    for (size_t axis = 0; axis < 2; axis++) {
        double high = sides.reach[2 * axis] - hw_dot(sides.directions[2 * axis], target);
        double low = sides.reach[2 * axis + 1] - hw_dot(sides.directions[2 * axis + 1], target);
        position = hw_add_scaled(position, axes[axis], free ? (high - low) / 2 : 0);
        distance = hw_max(distance, (free ? (high + low) / 2 : hw_max(high, low)) / slopes[axis]);
    }
    return hw_add_scaled(position, camera->forward, -distance);
}

hw_camera hw_place_camera(const hw_world *worlds, size_t count, const hw_render_options *options) {
    subject framed = find_subject(worlds, count);
    hw_box bounds = subject_bounds(&framed);
    hw_camera camera = {
        .position = options->camera_pos,
        .width = (size_t)options->width,
        .height = (size_t)options->height,
        .pixel_size = 2 * tan(hw_radians(options->camera_fov) / 2) / (double)options->height,
        .floor = bounds.low.z,
        .extent = hw_length(hw_box_size(bounds)),
    };
    bool aimed = hw_vec3_finite(options->camera_lookat);
    hw_vec3 target = aimed ? options->camera_lookat : hw_box_centre(bounds);
    bool placed = hw_vec3_finite(camera.position);
    if (placed && !hw_vec3_equal(target, camera.position)) {
        aim(&camera, hw_normalize(hw_sub(target, camera.position)));
    } else {
        aim(&camera, view_direction(hw_box_size(bounds)));
    }
    if (!placed) {
        camera.position = fit(&camera, &framed, target, !aimed);
    }
    return camera;
}
