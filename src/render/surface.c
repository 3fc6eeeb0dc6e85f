#include "render/surface.h"

#include "base/parallel.h"
#include "scene/scene.h"

// Averages squares of texels. This bounds memory, and stops distant detail from sparkling.
static hw_pixels shrink(hw_arena *out, hw_pixels from, size_t factor) {
    size_t across = hw_min_size(factor, from.width);
    size_t down = hw_min_size(factor, from.height);
    hw_pixels to = {NULL, (uint32_t)(from.width / across), (uint32_t)(from.height / down)};
    to.rgba = hw_alloc(out, (size_t)to.width * to.height, 4);
    for (size_t pixel = 0; pixel < (size_t)to.width * to.height; pixel++) {
        size_t top = pixel / to.width * from.height / to.height;
        size_t left = pixel % to.width * from.width / to.width;
        size_t sums[4] = {0};
        for (size_t y = top; y < top + down; y++) {
            for (size_t i = 0; i < 4 * across; i++) {
                sums[i % 4] += from.rgba[4 * (y * from.width + left) + i];
            }
        }
        for (size_t channel = 0; channel < 4; channel++) {
            to.rgba[4 * pixel + channel] =
                (uint8_t)((double)sums[channel] / (double)(across * down) + 0.5);
        }
    }
    return to;
}

typedef struct loading {
    hw_textures *textures;
    size_t max_side;
    const size_t *firsts; // Of the images alike.
} loading;

static void load_image(hw_task *task, hw_arena *out, size_t index, void *user) {
    loading *work = user;
    if (work->firsts[index] != index) {
        return;
    }
    const hw_image *image = work->textures->images.list.items[index];
    size_t factor = (hw_max_size(image->width, image->height) - 1) / work->max_side + 1;
    hw_pixels pixels = hw_decode_image(factor > 1 ? hw_scratch_begin(task) : out, image);
    work->textures->pixels[index] =
        factor > 1 && pixels.rgba ? shrink(out, pixels, factor) : pixels;
}

hw_textures hw_load_textures(hw_arena *out, const hw_world *world, size_t max_side) {
    hw_textures textures = {hw_make_byte_tables(out)};
    for (size_t i = 0; i < world->instances.count; i++) {
        const hw_instance *instance = &world->instances.items[i];
        const hw_material *material = instance->material;
        const hw_texture *used[] = {
            material->diffuse_color.texture,
            material->emissive_color.texture,
            material->opacity.texture,
            material->metallic.texture,
            material->roughness.texture,
            material->occlusion.texture,
            material->normal,
        };
        for (size_t k = 0; k < HW_COUNT_OF(used); k++) {
            if (used[k] && instance->attributes && instance->attributes->uvs.values) {
                hw_image_set_add(out, &textures.images, used[k]->image);
            }
        }
    }
    size_t count = textures.images.list.count;
    textures.pixels = HW_ALLOC(out, hw_pixels, count);
    loading work = {&textures, max_side,
                    hw_first_alike_images(out, textures.images.list.items, count)};
    hw_parallel_for(hw_arena_task(out), out, count, load_image, &work);
    for (size_t i = 0; i < count; i++) {
        textures.pixels[i] = textures.pixels[work.firsts[i]];
    }
    return textures;
}

// Returns false if the surface lacks the attribute.
static bool find_corners(const hw_surface *surface, const hw_attribute *attribute, size_t width,
                         const float *corners[3]) {
    const hw_mesh *mesh = &surface->instance->shape->mesh;
    for (int k = 0; k < 3 && attribute->values; k++) {
        corners[k] = attribute->values +
                     width * hw_attribute_index(attribute, mesh, surface->hit.triangle, k);
    }
    return attribute->values != NULL;
}

static double blend(const hw_surface *surface, const float *const corners[3], int component) {
    hw_hit hit = surface->hit;
    return (1 - hit.u - hit.v) * corners[0][component] + hit.u * corners[1][component] +
           hit.v * corners[2][component];
}

static hw_vec3 blend_vec3(const hw_surface *surface, const float *const corners[3]) {
    return hw_v3(blend(surface, corners, 0), blend(surface, corners, 1),
                 blend(surface, corners, 2));
}

static hw_vec3 read_color(const hw_textures *textures, const hw_surface *surface,
                          hw_color_input input) {
    if (!input.texture || !surface->uvs[0]) {
        return input.value;
    }
    size_t index = hw_map_find(&textures->images.indices, (uintptr_t)input.texture->image)->index;
    if (!textures->pixels[index].rgba) {
        return input.value;
    }
    return hw_sample_texture(input.texture, &textures->pixels[index], textures->tables,
                             blend(surface, surface->uvs, 0), blend(surface, surface->uvs, 1));
}

static double read_scalar(const hw_textures *textures, const hw_surface *surface,
                          hw_scalar_input input) {
    hw_color_input as_color = {{input.value}, input.texture};
    return hw_clamp(read_color(textures, surface, as_color).x, 0, 1);
}

static hw_vec3 facing(hw_vec3 normal, hw_vec3 side) {
    return hw_dot(normal, side) < 0 ? hw_negate(normal) : normal;
}

static hw_vec3 find_face_normal(hw_surface *surface) {
    const hw_affine *to_world = &surface->instance->to_world;
    const hw_shape *shape = surface->instance->shape;
    size_t item = surface->hit.triangle;
    if (shape->radius > 0) {
        return hw_sub(surface->position, hw_affine_apply(*to_world, shape->mesh.vertices[item]));
    }
    for (int k = 0; k < 2; k++) {
        hw_vec3 edge =
            hw_sub(hw_corner(&shape->mesh, item, k + 1), hw_corner(&shape->mesh, item, 0));
        surface->edges[k] = hw_mat3_apply(to_world->linear, edge);
    }
    return hw_cross(surface->edges[0], surface->edges[1]);
}

hw_surface hw_surface_at(const hw_textures *textures, hw_ray ray, hw_world_hit found) {
    const hw_instance *instance = found.instance;
    hw_surface surface = {instance, found.hit,
                          hw_add_scaled(ray.origin, ray.direction, found.hit.t), .opacity = 1};
    surface.face_normal =
        facing(hw_normalize(find_face_normal(&surface)), hw_negate(ray.direction));
    surface.normal = surface.face_normal;

    const hw_attributes *attributes = instance->attributes;
    const float *corners[3];
    if (attributes && find_corners(&surface, &attributes->normals, 3, corners)) {
        hw_mat3 to_world = hw_mat3_transpose(instance->from_world.linear);
        hw_vec3 normal = hw_normalize(hw_mat3_apply(to_world, blend_vec3(&surface, corners)));
        if (hw_length_squared(normal) > 0.5) {
            surface.normal = facing(normal, surface.face_normal);
        }
    }
    if (attributes && find_corners(&surface, &attributes->colors, 4, corners)) {
        surface.opacity = hw_clamp(blend(&surface, corners, 3), 0, 1);
    }
    if (attributes) {
        find_corners(&surface, &attributes->uvs, 2, surface.uvs);
    }
    const hw_material *material = instance->material;
    surface.opacity *= read_scalar(textures, &surface, material->opacity);
    if (material->opacity_threshold > 0) {
        surface.opacity = surface.opacity >= material->opacity_threshold;
    }
    return surface;
}

// `bent` is in the frame of the surface's tangents along u and v.
static hw_vec3 bend_normal(const hw_surface *surface, hw_vec3 bent) {
    const float *const *uvs = surface->uvs;
    double du[] = {uvs[1][0] - uvs[0][0], uvs[2][0] - uvs[0][0]};
    double dv[] = {uvs[1][1] - uvs[0][1], uvs[2][1] - uvs[0][1]};
    double sign = copysign(1, du[0] * dv[1] - du[1] * dv[0]);
    const hw_vec3 *edges = surface->edges;
    hw_vec3 along_u = hw_add_scaled(hw_scale(edges[0], sign * dv[1]), edges[1], -sign * dv[0]);
    hw_vec3 along_v = hw_add_scaled(hw_scale(edges[1], sign * du[0]), edges[0], -sign * du[1]);
    hw_vec3 normal = surface->normal;
    hw_vec3 tangent = hw_normalize(hw_add_scaled(along_u, normal, -hw_dot(along_u, normal)));
    hw_vec3 bitangent = facing(hw_cross(normal, tangent), along_v);
    hw_vec3 result = hw_mat3_apply(hw_mat3_from_columns(tangent, bitangent, normal), bent);
    return hw_dot(result, normal) > 0 ? hw_normalize(result) : normal;
}

// From 0 to 1. Outlines fade where triangles are so small that they would be all outline.
static double outline_at(const hw_surface *surface, double pixel_size) {
    const hw_vec3 *edges = surface->edges;
    double area = hw_length(hw_cross(edges[0], edges[1])) / pixel_size;
    hw_vec3 heights = {area / hw_distance(edges[0], edges[1]), area / hw_length(edges[1]),
                       area / hw_length(edges[0])};
    hw_vec3 weights = {1 - surface->hit.u - surface->hit.v, surface->hit.u, surface->hit.v};
    double pixels = hw_min_component(hw_mul(heights, weights));
    return hw_clamp(1.1 - pixels, 0, 1) * hw_clamp(hw_max_component(heights) / 10, 0, 0.8);
}

hw_finish hw_finish_at(const hw_textures *textures, const hw_surface *surface, double pixel_size) {
    const hw_instance *instance = surface->instance;
    const hw_material *material = instance->material;
    hw_finish finish = {
        .color = read_color(textures, surface, material->diffuse_color),
        .emission = read_color(textures, surface, material->emissive_color),
        .normal = surface->normal,
        .metallic = read_scalar(textures, surface, material->metallic),
        .roughness = read_scalar(textures, surface, material->roughness),
        .occlusion = read_scalar(textures, surface, material->occlusion),
    };
    const float *corners[3];
    if (instance->attributes && find_corners(surface, &instance->attributes->colors, 4, corners)) {
        finish.color = hw_mul(finish.color, blend_vec3(surface, corners));
    }
    if (material->normal && surface->uvs[0]) {
        hw_color_input bent = {{0, 0, 1}, material->normal};
        finish.normal = bend_normal(surface, read_color(textures, surface, bent));
    }
    if (instance->outlined) {
        finish.color = hw_scale(finish.color, 1 - outline_at(surface, pixel_size));
    }
    return finish;
}
