#include "hullwright/options.h"
#include "material/image.h"
#include "material/material.h"
#include "scene/scene.h"
#include "support.h"

enum { SIDE = 64 };

static hw_options small_options(void) {
    hw_options options = hw_default_options();
    options.render.width = options.render.height = SIDE;
    return options;
}

// From 5 m along -Y, where the picture spans from -1 to 1 in X and Z.
static hw_options front_options(void) {
    hw_options options = small_options();
    options.render.camera_pos = hw_v3(0, -5, 0);
    options.render.camera_lookat = hw_v3(0, 0, 0);
    options.render.camera_fov = hw_degrees(2 * atan(0.2));
    return options;
}

static void destroy_context(void *context) {
    hw_context_destroy(context);
}

static void free_result(void *result) {
    hw_free(result);
}

static hw_context *new_context(hw_arena *arena, int64_t threads, bool simd) {
    hw_config config = hw_default_config();
    config.threads = threads;
    config.simd = simd;
    config.cache = false;
    hw_context *context = hw_context_create(&config);
    hw_defer(arena, destroy_context, context);
    return context;
}

static hw_pixels *kept(hw_arena *arena, hw_status status, hw_pixels **picture) {
    assert_int_equal(status, HW_OK);
    hw_defer(arena, free_result, *picture);
    return *picture;
}

static hw_pixels *draw(hw_arena *arena, hw_geom *geoms, size_t count, hw_options options) {
    hw_scene scene = hw_default_scene();
    hw_entity entity = hw_single_link_entity(arena, "thing");
    hw_link *link = entity.links;
    link->fixed = true;
    link->visual_geoms = link->collision_geoms = geoms;
    link->visual_geom_count = link->collision_geom_count = count;
    hw_append_entity(arena, &scene, &entity);
    hw_pixels *picture;
    return kept(arena, hw_render(new_context(arena, 1, true), &scene, &options, &picture),
                &picture);
}

static const uint8_t *pixel(const hw_pixels *picture, size_t x, size_t y) {
    return picture->rgba + 4 * (y * picture->width + x);
}

// 'r', 'g' or 'b' for a pixel in which that channel leads by far, and else '-'.
static char hue_at(const hw_pixels *picture, size_t x, size_t y) {
    const uint8_t *rgb = pixel(picture, x, y);
    for (int k = 0; k < 3; k++) {
        if (rgb[k] > rgb[(k + 1) % 3] + 25 && rgb[k] > rgb[(k + 2) % 3] + 25) {
            return "rgb"[k];
        }
    }
    return '-';
}

static hw_box extent_of(const hw_pixels *picture, char hue) {
    hw_box box = hw_empty_box();
    for (size_t y = 0; y < picture->height; y++) {
        for (size_t x = 0; x < picture->width; x++) {
            box = hue_at(picture, x, y) == hue ? hw_box_include(box, hw_v3((double)x, (double)y, 0))
                                               : box;
        }
    }
    return box;
}

static hw_material *paint(hw_arena *arena, double r, double g, double b) {
    hw_material material = hw_default_material();
    material.diffuse_color.value = hw_v3(r, g, b);
    return HW_COPY(arena, hw_material, &material, 1);
}

// A square from -1 to 1 in X and Z, over which u and v go from 0 to 1.
static hw_geom card(const hw_material *material, double y) {
    static const hw_vec3 CORNERS[] = {{-1, 0, -1}, {1, 0, -1}, {1, 0, 1}, {-1, 0, 1}};
    static const hw_triangle TRIANGLES[] = {{{0, 1, 2}}, {{0, 2, 3}}};
    static const hw_mesh MESH = {CORNERS, 4, TRIANGLES, 2};
    static const float UVS[] = {0, 0, 1, 0, 1, 1, 0, 1};
    static const hw_attributes ATTRIBUTES = {.uvs = {UVS, 4}};
    hw_geom geom = hw_default_geom("card", HW_GEOM_MESH);
    geom.mesh = &MESH;
    geom.attributes = &ATTRIBUTES;
    geom.material = material;
    geom.pose.pos.y = y;
    return geom;
}

// Red and green above, blue and a hole below, each of `block` texels square.
static const hw_image *quadrants(hw_arena *arena, uint32_t block) {
    static const uint8_t COLORS[4][4] = {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {0}};
    size_t side = (size_t)2 * block;
    hw_pixels pixels = {hw_alloc(arena, side * side, 4), 2 * block, 2 * block};
    for (size_t i = 0; i < side * side; i++) {
        memcpy(pixels.rgba + 4 * i, COLORS[i / side / block * 2 + i % side / block], 4);
    }
    return hw_image_from_bytes(arena, "quadrants", hw_encode_png(arena, pixels));
}

TASK_TEST(the_camera_projects_as_a_pinhole_does) {
    hw_geom geom = card(paint(arena, 1, 0, 0), 0);
    geom.scale = hw_v3(0.25, 0, 0.125);
    geom.pose.pos = hw_v3(0.5, 0, 0.25);
    hw_box box = extent_of(draw(arena, &geom, 1, front_options()), 'r');
    assert_true(box.low.x == 40 && box.high.x == 55 && box.low.y == 20 && box.high.y == 27);
}

TASK_TEST(an_edge_blends_by_what_it_covers) {
    hw_geom geom = card(paint(arena, 0, 0, 0), 0);
    geom.pose.pos.x = 1 + 1.0 / SIDE; // Through the middle of a pixel.
    hw_pixels *picture = draw(arena, &geom, 1, front_options());
    const uint8_t *row = pixel(picture, SIDE / 2 - 1, 10);
    double values[3];
    for (size_t i = 0; i < 3; i++) {
        values[i] = hw_srgb_to_linear(row[4 * i] / 255.0);
    }
    assert_near(values[1], (values[0] + values[2]) / 2, 0.02);
}

TASK_TEST(framing_fits_any_size_and_leaves_out_the_floor) {
    for (int exponent = -4; exponent <= 4; exponent += 4) {
        double size = pow(10, exponent);
        hw_geom geoms[] = {hw_default_geom("ball", HW_GEOM_SPHERE),
                           hw_default_geom("floor", HW_GEOM_PLANE)};
        geoms[0].size = hw_v3(size, size, size);
        geoms[0].pose.pos = hw_v3(7 * size, 0, size);
        geoms[0].material = paint(arena, 1, 0, 0);
        geoms[1].size = hw_v3(100 * size, 100 * size, 0);
        hw_box box = extent_of(draw(arena, geoms, 2, small_options()), 'r');
        assert_in_range(box.low.x, 2, 6);
        assert_in_range(box.high.y, SIDE - 7, SIDE - 3);
    }
}

TASK_TEST(textures_are_upright_and_holes_are_seen_through) {
    for (uint32_t block = 4; block < 300; block *= 64) {
        const hw_image *image = quadrants(arena, block);
        hw_material *material = paint(arena, 1, 1, 1);
        material->diffuse_color.texture = hw_new_texture(arena, image, HW_CHANNEL_RGB, true);
        material->opacity.texture = hw_new_texture(arena, image, HW_CHANNEL_A, false);
        material->opacity_threshold = 0.5;
        hw_geom geoms[] = {card(material, 0), card(paint(arena, 1, 0, 0), 1)};
        hw_pixels *picture = draw(arena, geoms, 2, front_options());
        char hues[] = {hue_at(picture, 16, 16), hue_at(picture, 48, 16), hue_at(picture, 16, 48),
                       hue_at(picture, 48, 48), 0};
        assert_string_equal(hues, "rgbr");
    }
}

TASK_TEST(translucent_surfaces_blend) {
    hw_material *glass = paint(arena, 0, 0, 0);
    glass->emissive_color.value = hw_v3(0.6, 0, 0);
    glass->opacity.value = 0.25;
    glass->ior = 1;
    hw_material *wall = paint(arena, 0, 0, 0);
    wall->emissive_color.value = hw_v3(0, 0.4, 0);
    wall->ior = 1;
    hw_geom geoms[] = {card(glass, 0), card(wall, 1)};
    const uint8_t *rgb = pixel(draw(arena, geoms, 2, front_options()), 32, 32);
    assert_near(hw_srgb_to_linear(rgb[0] / 255.0), 0.15, 0.005);
    assert_near(hw_srgb_to_linear(rgb[1] / 255.0), 0.3, 0.005);
}

TASK_TEST(a_normal_map_that_leans_up_catches_more_light) {
    int brightness[2];
    for (int up = 0; up < 2; up++) {
        hw_pixels texel = {(uint8_t[]){128, up ? 210 : 45, 225, 255}, 1, 1};
        hw_material *material = paint(arena, 0.5, 0.5, 0.5);
        material->normal = hw_new_normal_texture(
            arena, hw_image_from_bytes(arena, "n", hw_encode_png(arena, texel)), 1);
        hw_geom geom = card(material, 0);
        brightness[up] = pixel(draw(arena, &geom, 1, front_options()), 32, 32)[0];
    }
    assert_true(brightness[1] > brightness[0] + 30);
}

TASK_TEST(vertex_colours_are_drawn) {
    static const float COLORS[] = {1, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 1};
    hw_geom geom = card(NULL, 0);
    geom.attributes = &(hw_attributes){.colors = {COLORS, 4}};
    hw_pixels *picture = draw(arena, &geom, 1, front_options());
    assert_true(hue_at(picture, 4, 32) == 'r' && hue_at(picture, 60, 32) == 'b');
}

TASK_TEST(both_views_line_up_and_hulls_differ_in_colour) {
    hw_mesh hulls[] = {make_box(arena, hw_v3(-1, 0, -1), hw_v3(0, 1, 1)),
                       make_box(arena, hw_v3(0, 0, -1), hw_v3(1, 1, 1))};
    hw_geom geom = card(paint(arena, 0, 1, 0), 0);
    geom.collider = &(hw_collider){.hulls = hulls, .hull_count = 2};
    geom.collider_scale = geom.scale = hw_v3(0.5, 0.5, 0.5);
    hw_options options = front_options();
    options.render.vis_mode = HW_VIS_BOTH;
    hw_pixels *picture = draw(arena, &geom, 1, options);
    assert_int_equal(picture->width, 2 * SIDE);
    assert_true(hue_at(picture, 15, 32) == '-' && hue_at(picture, 16, 32) == 'g');
    assert_true(hue_at(picture, SIDE + 15, 32) == '-' && hue_at(picture, SIDE + 16, 32) == 'b');
    assert_true(hue_at(picture, SIDE + 40, 32) != 'b');
}

TASK_TEST(a_cutaway_shows_the_inside) {
    // Two tetrahedra on one face, and a row of particles, each along the line of sight.
    hw_vec3 points[] = {{0, -1, 0}, {-1, -0.5, -1}, {1, -0.5, -1}, {0, -0.5, 1}, {0, 1, 0}};
    hw_triangle boundary[] = {{{0, 1, 2}}, {{0, 2, 3}}, {{0, 3, 1}},
                              {{4, 2, 1}}, {{4, 3, 2}}, {{4, 1, 3}}};
    hw_tets tets = {points, 5, (hw_tet[]){{{1, 2, 3, 0}}, {{2, 1, 3, 4}}}, 2, boundary, 6};
    hw_particles particles = {(hw_vec3[]){{0, -1, 0}, {0, 0, 0}, {0, 1, 0}}, 3, 1, 1};
    hw_context *context = new_context(arena, 1, true);
    for (int cut = 0; cut < 2; cut++) {
        hw_options options = front_options();
        options.render.cutaway = cut * 0.5;
        hw_pixels *picture;
        kept(arena, hw_render_tets(context, &tets, &options, &picture), &picture);
        assert_int_equal(hue_at(picture, 28, 32), cut ? 'r' : 'b');
        kept(arena, hw_render_particles(context, &particles, &options, &picture), &picture);
        assert_int_equal(hue_at(picture, 28, 28), cut ? 'r' : 'b');
    }
}

TASK_TEST(pictures_do_not_depend_on_threads_or_simd) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 24);
    hw_options options = small_options();
    hw_pixels *pictures[2];
    for (int i = 0; i < 2; i++) {
        hw_context *context = new_context(arena, 1 + 2 * i, i);
        kept(arena, hw_render_meshes(context, &torus, 1, &options, &pictures[i]), &pictures[i]);
    }
    assert_memory_equal(pictures[0]->rgba, pictures[1]->rgba, (size_t)4 * SIDE * SIDE);

    const char *folder = temporary_folder(arena);
    assert_int_equal(hw_write_png(new_context(arena, 1, true), pictures[0],
                                  hw_path_join(arena, folder, "a.png")),
                     HW_OK);
    assert_memory_equal(hw_read_pixels(arena, hw_image_from_file(arena, folder, "a.png")).rgba,
                        pictures[0]->rgba, (size_t)4 * SIDE * SIDE);
}

TASK_TEST(odd_requests_are_answered) {
    hw_options options = small_options();
    options.render.width = options.render.height = 1;
    assert_true(pixel(draw(arena, NULL, 0, options), 0, 0)[0] > 230);

    hw_geom geom = card(paint(arena, 1, 0, 0), 0);
    geom.pose.quat = hw_quat_from_axis_angle(hw_v3(1, 0, 0), HW_PI / 2);
    options.render.camera_pos = hw_v3(0, 0, 3); // Straight down.
    assert_int_equal(hue_at(draw(arena, &geom, 1, options), 0, 0), 'r');

    hw_context *context = new_context(arena, 1, true);
    hw_pixels *picture;
    assert_int_equal(hw_render(context, NULL, NULL, &picture), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_write_png(context, NULL, "a.png"), HW_ERROR_ARGUMENT);
    options.render.camera_lookat = options.render.camera_pos;
    assert_int_equal(hw_render_meshes(context, geom.mesh, 1, &options, &picture),
                     HW_ERROR_ARGUMENT);
    assert_null(picture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_camera_projects_as_a_pinhole_does),
        cmocka_unit_test(an_edge_blends_by_what_it_covers),
        cmocka_unit_test(framing_fits_any_size_and_leaves_out_the_floor),
        cmocka_unit_test(textures_are_upright_and_holes_are_seen_through),
        cmocka_unit_test(translucent_surfaces_blend),
        cmocka_unit_test(a_normal_map_that_leans_up_catches_more_light),
        cmocka_unit_test(vertex_colours_are_drawn),
        cmocka_unit_test(both_views_line_up_and_hulls_differ_in_colour),
        cmocka_unit_test(a_cutaway_shows_the_inside),
        cmocka_unit_test(pictures_do_not_depend_on_threads_or_simd),
        cmocka_unit_test(odd_requests_are_answered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
