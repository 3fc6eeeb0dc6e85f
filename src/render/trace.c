// A studio picture in four passes: glance at the light from each pixel with one ray for each
// source, probe it with more where neighbours disagree, shade each pixel, and shade again with more
// rays where neighbours differ.
//
// Shadows use interleaved sampling (Keller and Heidrich, 2001). The probes of any five by five
// pixels send their rays in different directions, so their mean is smooth and has no noise.
#include "render/trace.h"

#include <string.h>

#include "base/parallel.h"
#include "render/surface.h"

enum {
    WINDOW = 5,
    SAMPLES_PER_LIGHT_RAY = 4,
    MAX_LAYERS = 32,    // Of transparent surfaces along a ray.
    EDGE_CONTRAST = 10, // In bytes.
    TEXELS_PER_PIXEL = 3,
};

static const hw_vec3 BACKDROP = {0.905, 0.913, 0.93};
static const double SUN_SPREAD = 0.16;      // The tangent of its angular radius.
static const double OCCLUSION_REACH = 0.16; // As a share of the scene's extent.
static const double SUN_POWER = 0.78, FILL_POWER = 0.11, SKY_POWER = 0.38;

typedef enum source { SKY, SUN, SOURCE_COUNT } source;

// How much of each source a point sees.
typedef struct light {
    float of[SOURCE_COUNT];
} light;

typedef struct probe {
    float position[3]; // From the camera, in extents.
    float normal[3];   // Zero where there is nothing.
    light seen;
} probe;

// For each place in the window, `rays` directions about +Z, and as many towards the sun.
typedef struct fan {
    size_t rays;
    hw_vec3 *sky, *sun;
} fan;

typedef struct view {
    const hw_world *world;
    const hw_camera *camera;
    hw_textures textures;
    size_t samples;
    hw_vec3 sun, fill;
    fan fan, floor_fan;
    hw_world_hit *hits; // The first along the ray through each pixel's middle.
    uint8_t *glances;   // A bit for each source that a pixel's first ray reaches.
    probe *probes;
    uint8_t (*draft)[3];
    hw_pixels picture;
    size_t left;
} view;

static fan make_fan(hw_arena *out, hw_vec3 sun, size_t rays) {
    hw_vec3 across = hw_perpendicular(sun);
    hw_mat3 to_sun = hw_mat3_from_columns(across, hw_cross(sun, across), sun);
    size_t count = rays * WINDOW * WINDOW;
    fan result = {rays, HW_ALLOC(out, hw_vec3, count), HW_ALLOC(out, hw_vec3, count)};
    for (size_t i = 0; i < count; i++) {
        // A sunflower spiral covers a disc evenly.
        double radius = sqrt(((double)i + 0.5) / (double)count);
        double angle = (double)i * HW_PI * (3 - sqrt(5));
        hw_vec3 spot = {radius * cos(angle), radius * sin(angle), sqrt(1 - radius * radius)};
        result.sky[i] = spot;
        result.sun[i] = hw_mat3_apply(to_sun, hw_v3(SUN_SPREAD * spot.x, SUN_SPREAD * spot.y, 1));
    }
    return result;
}

static void set_lights(hw_arena *arena, view *work) {
    const hw_camera *camera = work->camera;
    hw_vec3 back = hw_cross(camera->right, hw_v3(0, 0, 1));
    hw_vec3 above = hw_v3(0, 0, camera->forward.z > 0.3 ? -1 : 1);
    hw_mat3 studio = hw_mat3_from_columns(camera->right, back, above);
    work->sun = hw_normalize(hw_mat3_apply(studio, hw_v3(-0.62, 0.7, 0.8)));
    work->fill = hw_normalize(hw_mat3_apply(studio, hw_v3(0.9, 0.4, 0.1)));

    size_t rays = (work->samples - 1) / SAMPLES_PER_LIGHT_RAY + 1;
    work->fan = make_fan(arena, work->sun, rays);
    work->floor_fan = make_fan(arena, work->sun, 2 * rays);
}

static hw_world_hit next_hit(const view *work, hw_ray ray, hw_world_hit last) {
    ray.near = last.hit.t * (1 + 1e-9);
    return hw_world_cast(work->world, ray);
}

static hw_ray middle_ray(const view *work, size_t x, size_t y) {
    return hw_camera_ray(work->camera, (double)x + 0.5, (double)y + 0.5);
}

// The backdrop catches shadows at the height of the scene's lowest point.
static bool find_floor(const view *work, hw_ray ray, hw_surface *surface) {
    const hw_camera *camera = work->camera;
    double t = (camera->floor - ray.origin.z) / ray.direction.z;
    *surface = (hw_surface){.hit.t = t,
                            .position = hw_add_scaled(ray.origin, ray.direction, t),
                            .face_normal = {0, 0, 1},
                            .normal = {0, 0, 1}};
    return ray.direction.z < 0 && t > 0;
}

static probe probe_of(const view *work, const hw_surface *surface) {
    hw_vec3 at =
        hw_scale(hw_sub(surface->position, work->camera->position), 1 / work->camera->extent);
    hw_vec3 normal = surface->normal;
    return (probe){{(float)at.x, (float)at.y, (float)at.z},
                   {(float)normal.x, (float)normal.y, (float)normal.z}};
}

// The first surface at a pixel that is mostly opaque, or else the floor, if there is either.
static bool find_lit_surface(const view *work, size_t x, size_t y, hw_surface *surface) {
    hw_ray ray = middle_ray(work, x, y);
    hw_world_hit hit = work->hits[y * work->camera->width + x];
    for (int layer = 0; layer < MAX_LAYERS && hit.instance; layer++) {
        *surface = hw_surface_at(&work->textures, ray, hit);
        if (surface->opacity >= 0.5) {
            return true;
        }
        hit = next_hit(work, ray, hit);
    }
    return find_floor(work, ray, surface);
}

// Banding shows most on the plain floor, where rays are also cheapest.
static const fan *fan_for(const view *work, const hw_surface *surface) {
    return surface->instance ? &work->fan : &work->floor_fan;
}

static bool is_in_the_open(const view *work, hw_vec3 point) {
    hw_box around = hw_box_expand((hw_box){point, point}, OCCLUSION_REACH * work->camera->extent);
    return !hw_boxes_overlap(around, work->world->bvh.bounds);
}

// Whether a source is seen along one of the rays of a pixel's fan.
static bool is_seen(const view *work, const hw_surface *surface, source from, size_t x, size_t y,
                    size_t ray) {
    // A stride spreads each row and column of the window over all the directions. The first rays
    // of a window are spread over the whole fan too.
    size_t place = (y % WINDOW * WINDOW + x % WINDOW) * 7 % ((size_t)WINDOW * WINDOW);
    const fan *rays = fan_for(work, surface);
    size_t index = (ray + place) % rays->rays * WINDOW * WINDOW + place;
    double lift = surface->hit.t * work->camera->pixel_size;
    hw_vec3 origin = hw_add_scaled(surface->position, surface->face_normal, lift);
    hw_vec3 normal = surface->normal;
    if (from == SUN) {
        return hw_dot(normal, work->sun) > 0 &&
               !hw_world_blocked(work->world, (hw_ray){origin, rays->sun[index], 0, INFINITY});
    }
    if (is_in_the_open(work, origin)) {
        return true;
    }
    double reach = OCCLUSION_REACH * work->camera->extent;
    hw_vec3 tangent = hw_perpendicular(normal);
    hw_mat3 frame = hw_mat3_from_columns(tangent, hw_cross(normal, tangent), normal);
    return !hw_world_blocked(work->world,
                             (hw_ray){origin, hw_mat3_apply(frame, rays->sky[index]), 0, reach});
}

static void glance_from_pixel(view *work, size_t x, size_t y) {
    size_t pixel = y * work->camera->width + x;
    work->hits[pixel] = hw_world_cast(work->world, middle_ray(work, x, y));
    hw_surface surface;
    bool found = find_lit_surface(work, x, y, &surface);
    probe result = found ? probe_of(work, &surface) : (probe){0};
    unsigned glance = 0;
    for (source from = 0; from < SOURCE_COUNT; from++) {
        bool seen = !found || is_seen(work, &surface, from, x, y, 0);
        result.seen.of[from] = seen;
        glance |= (unsigned)seen << from;
    }
    work->probes[pixel] = result;
    work->glances[pixel] = (uint8_t)glance;
}

// The pixels around one, moved to lie within the picture.
typedef struct window {
    size_t left, right, top, bottom;
} window;

static window window_at(const hw_camera *camera, size_t x, size_t y) {
    size_t right = hw_min_size(hw_max_size(x + WINDOW / 2 + 1, WINDOW), camera->width);
    size_t bottom = hw_min_size(hw_max_size(y + WINDOW / 2 + 1, WINDOW), camera->height);
    return (window){right - hw_min_size(right, WINDOW), right, bottom - hw_min_size(bottom, WINDOW),
                    bottom};
}

// Where a whole window agrees, as in open light or deep shadow, more rays would say the same.
static void probe_pixel(view *work, size_t x, size_t y) {
    size_t width = work->camera->width;
    window around = window_at(work->camera, x, y);
    // The faint rim of the floor's shade would show the rays that were spared.
    unsigned disputed = work->hits[y * width + x].instance ? 0 : 1U << SKY;
    for (size_t row = around.top; row < around.bottom; row++) {
        for (size_t column = around.left; column < around.right; column++) {
            disputed |= work->glances[row * width + column] ^ work->glances[y * width + x];
        }
    }
    hw_surface surface;
    if (!disputed || !find_lit_surface(work, x, y, &surface)) {
        return;
    }
    size_t rays = fan_for(work, &surface)->rays;
    for (source from = 0; from < SOURCE_COUNT; from++) {
        if (disputed >> from & 1) {
            float *seen = &work->probes[y * width + x].seen.of[from];
            for (size_t ray = 1; ray < rays; ray++) {
                *seen += (float)is_seen(work, &surface, from, x, y, ray);
            }
            *seen /= (float)rays;
        }
    }
}

// The mean of the probes around a pixel that are on the same surface.
static light gather_light(const view *work, const hw_surface *surface, size_t x, size_t y) {
    const hw_camera *camera = work->camera;
    const float min_cosine = 0.8F;
    probe here = probe_of(work, surface);
    float tolerance = (float)(3 * surface->hit.t * camera->pixel_size / camera->extent);
    window around = window_at(camera, x, y);
    light sum = {0};
    float count = 0;
    for (size_t row = around.top; row < around.bottom; row++) {
        for (size_t column = around.left; column < around.right; column++) {
            const probe *other = &work->probes[row * camera->width + column];
            float cosine = 0;
            float height = 0;
            for (int k = 0; k < 3; k++) {
                cosine += here.normal[k] * other->normal[k];
                height += here.normal[k] * (other->position[k] - here.position[k]);
            }
            if (cosine > min_cosine && fabsf(height) < tolerance) {
                sum.of[SKY] += other->seen.of[SKY];
                sum.of[SUN] += other->seen.of[SUN];
                count++;
            }
        }
    }
    return count > 0 ? (light){{sum.of[SKY] / count, sum.of[SUN] / count}} : (light){{1, 1}};
}

// The highlight of a light, by the GGX distribution.
static double highlight(const hw_finish *finish, hw_vec3 to_eye, hw_vec3 to_light) {
    hw_vec3 halfway = hw_normalize(hw_add(to_eye, to_light));
    double width = hw_max(finish->roughness * finish->roughness, SUN_SPREAD / 2);
    double cosine = hw_dot(finish->normal, halfway);
    double spread = cosine * cosine * (width * width - 1) + 1;
    return width * width / (4 * spread * spread);
}

// What a mirror shows: a bright ceiling over a darker floor, blurred by roughness.
static double surroundings(const hw_finish *finish, hw_vec3 to_eye) {
    double rise = 2 * hw_dot(finish->normal, to_eye) * finish->normal.z - to_eye.z;
    return 0.62 + 0.36 * rise / (fabs(rise) + 0.15 + finish->roughness);
}

// Bright values approach 1 smoothly.
static double compress(double value) {
    const double knee = 0.8;
    double excess = (value - knee) / (1 - knee);
    return excess > 0 ? knee + (1 - knee) * excess / (1 + excess) : value;
}

static hw_vec3 shade(const view *work, const hw_surface *surface, light seen) {
    hw_finish finish =
        hw_finish_at(&work->textures, surface, surface->hit.t * work->camera->pixel_size);
    hw_vec3 to_eye = hw_normalize(hw_sub(work->camera->position, surface->position));
    // Light that bounces keeps hollows from going black.
    double open = (0.3 + 0.7 * seen.of[SKY]) * finish.occlusion;
    double sun = SUN_POWER * seen.of[SUN] * hw_max(hw_dot(finish.normal, work->sun), 0);
    double fill = FILL_POWER * open * hw_max(hw_dot(finish.normal, work->fill), 0);
    double sky = SKY_POWER * open * (0.8 + 0.2 * finish.normal.z);
    double gloss = sun * highlight(&finish, to_eye, work->sun) +
                   fill * highlight(&finish, to_eye, work->fill) +
                   open * surroundings(&finish, to_eye);

    double ior = hw_max(surface->instance->material->ior, 1);
    double head_on = (ior - 1) * (ior - 1) / ((ior + 1) * (ior + 1));
    double grazing = 1 - fabs(hw_dot(finish.normal, to_eye));
    grazing *= grazing * grazing * grazing * grazing * (1 - finish.roughness);
    double sheen = (head_on + (1 - head_on) * grazing) * gloss;
    double lit =
        (1 - finish.metallic) * (sun + fill + sky) + finish.metallic * gloss * (1 - grazing);
    hw_vec3 color =
        hw_add(hw_add_scaled(finish.emission, finish.color, lit), hw_v3(sheen, sheen, sheen));
    return hw_v3(compress(color.x), compress(color.y), compress(color.z));
}

// The colour along a ray through a pixel, from its first hit.
static hw_vec3 trace(const view *work, size_t x, size_t y, hw_ray ray, hw_world_hit hit) {
    hw_vec3 color = {0};
    double through = 1;
    hw_surface surface;
    for (int layer = 0; layer < MAX_LAYERS && hit.instance; layer++) {
        surface = hw_surface_at(&work->textures, ray, hit);
        hw_vec3 shaded = shade(work, &surface, gather_light(work, &surface, x, y));
        color = hw_add_scaled(color, shaded, through * surface.opacity);
        through *= 1 - surface.opacity;
        hit = through > 0 ? next_hit(work, ray, hit) : (hw_world_hit){0};
    }
    if (through > 0 && find_floor(work, ray, &surface)) {
        light seen = gather_light(work, &surface, x, y);
        through *= 1 - 0.5 * (1 - seen.of[SKY]) - 0.27 * (1 - seen.of[SUN]);
    }
    return hw_add_scaled(color, BACKDROP, through);
}

static void store(const view *work, hw_vec3 color, uint8_t *rgb) {
    for (int channel = 0; channel < 3; channel++) {
        rgb[channel] = hw_to_byte(work->textures.tables, hw_component(color, channel), true);
    }
}

static void draft_pixel(view *work, size_t x, size_t y) {
    size_t pixel = y * work->camera->width + x;
    store(work, trace(work, x, y, middle_ray(work, x, y), work->hits[pixel]), work->draft[pixel]);
}

static bool is_on_edge(const view *work, size_t x, size_t y) {
    size_t width = work->camera->width;
    size_t here = y * width + x;
    size_t neighbours[] = {here - (x > 0), here + (x + 1 < width), here - (y > 0) * width,
                           here + (y + 1 < work->camera->height) * width};
    for (int i = 0; i < 4; i++) {
        for (int channel = 0; channel < 3; channel++) {
            int step = work->draft[here][channel] - work->draft[neighbours[i]][channel];
            if (step > EDGE_CONTRAST || step < -EDGE_CONTRAST) {
                return true;
            }
        }
    }
    return false;
}

static void refine_pixel(view *work, size_t x, size_t y) {
    uint8_t *rgba = work->picture.rgba + 4 * (y * work->picture.width + work->left + x);
    rgba[3] = UINT8_MAX;
    if (work->samples == 1 || !is_on_edge(work, x, y)) {
        memcpy(rgba, work->draft[y * work->camera->width + x], 3);
        return;
    }
    hw_vec3 sum = {0};
    for (size_t i = 0; i < work->samples; i++) {
        double down = 0.5 + (double)i * (sqrt(5) - 1) / 2;
        double across = ((double)i + 0.5) / (double)work->samples;
        hw_ray ray =
            hw_camera_ray(work->camera, (double)x + across, (double)y + down - floor(down));
        sum = hw_add(sum, trace(work, x, y, ray, hw_world_cast(work->world, ray)));
    }
    store(work, hw_scale(sum, 1 / (double)work->samples), rgba);
}

static void (*const PASSES[])(view *work, size_t x, size_t y) = {glance_from_pixel, probe_pixel,
                                                                 draft_pixel, refine_pixel};

enum { PASS_COUNT = HW_COUNT_OF(PASSES) };

typedef struct pass {
    view *work;
    size_t number;
} pass;

static void run_row(hw_task *task, hw_arena *out, size_t y, void *user) {
    (void)out;
    const pass *current = user;
    const hw_camera *camera = current->work->camera;
    double passes_done = (double)current->number + (double)y / (double)camera->height;
    hw_progress(task, "render", passes_done / PASS_COUNT);
    for (size_t x = 0; x < camera->width; x++) {
        PASSES[current->number](current->work, x, y);
    }
}

void hw_trace_view(hw_task *task, const hw_world *world, const hw_camera *camera, size_t samples,
                   hw_pixels picture, size_t left) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t max_side = TEXELS_PER_PIXEL * hw_max_size(camera->width, camera->height);
    view work = {
        .world = world,
        .camera = camera,
        .textures = hw_load_textures(scratch, world, max_side),
        .samples = samples,
        .hits = HW_ALLOC(scratch, hw_world_hit, camera->width * camera->height),
        .glances = HW_ALLOC(scratch, uint8_t, camera->width * camera->height),
        .probes = HW_ALLOC(scratch, probe, camera->width * camera->height),
        .draft = hw_alloc(scratch, camera->width * camera->height, 3),
        .picture = picture,
        .left = left,
    };
    set_lights(scratch, &work);
    for (size_t number = 0; number < PASS_COUNT; number++) {
        hw_parallel_for(task, NULL, camera->height, run_row, &(pass){&work, number});
    }
    hw_scratch_end(scratch);
}
