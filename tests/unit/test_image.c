#include <png.h>
#include <stb_image_write.h>

#include "base/output.h"
#include "base/random.h"
#include "material/fold.h"
#include "material/image.h"
#include "material/recipe.h"
#include "material/sampler.h"
#include "support.h"

static hw_pixels random_pixels(hw_arena *arena, uint32_t width, uint32_t height) {
    hw_pixels pixels = {hw_alloc(arena, (size_t)width * height, 4), width, height};
    hw_random random = {width};
    for (size_t i = 0; i < (size_t)4 * width * height; i++) {
        pixels.rgba[i] = (uint8_t)hw_random_bits(&random);
    }
    return pixels;
}

static const hw_image *image_of(hw_arena *arena, hw_pixels pixels) {
    return hw_image_from_bytes(arena, "test.png", hw_encode_png(arena, pixels));
}

static const hw_image *solid(hw_arena *arena, uint8_t r, uint8_t g, uint8_t b, uint8_t a) {
    return image_of(arena, (hw_pixels){(uint8_t[]){r, g, b, a}, 1, 1});
}

static void assert_solid(hw_arena *arena, const hw_texture *texture, uint8_t r, uint8_t g,
                         uint8_t b, uint8_t a) {
    hw_image_file file = hw_image_files(arena, &texture->image, 1, true)[0];
    hw_pixels pixels = hw_read_pixels(arena, hw_image_from_bytes(arena, "folded", file.bytes));
    assert_memory_equal(pixels.rgba, ((uint8_t[]){r, g, b, a}), 4);
}

static void append_to_text(void *text, void *bytes, int size) {
    hw_append_bytes(text, bytes, (size_t)size);
}

TASK_TEST(a_png_keeps_every_byte) {
    hw_pixels pixels = random_pixels(arena, 37, 5);
    const hw_image *image = image_of(arena, pixels);
    assert_true(image->format == HW_IMAGE_PNG && image->has_alpha && image->looks_srgb);
    assert_memory_equal(hw_read_pixels(arena, image).rgba, pixels.rgba, (size_t)4 * 37 * 5);
    assert_false(solid(arena, 1, 2, 3, 255)->has_alpha);
}

enum { WIDE = 37, TALL = 19, VALUES = 3 * WIDE * TALL };

static void assert_decodes_to(hw_arena *arena, hw_text file, const uint8_t *rgb, int tolerance) {
    const hw_image *image = hw_image_from_bytes(arena, "deep", (hw_bytes){file.items, file.count});
    hw_pixels pixels = hw_read_pixels(arena, image);
    assert_true(pixels.width == WIDE && pixels.height == TALL);
    for (size_t i = 0; i < VALUES; i++) {
        uint8_t decoded = pixels.rgba[i / 3 * 4 + i % 3];
        assert_near(decoded, rgb[i], tolerance);
    }
}

TASK_TEST(images_of_any_depth_decode_whole) {
    const uint8_t *rgb = random_pixels(arena, WIDE, TALL).rgba;
    uint16_t deep[VALUES];
    uint8_t bright[VALUES];
    float radiance[VALUES];
    hw_text png = {arena}, pnm = {arena}, hdr = {arena}, bmp = {arena}, tga = {arena};
    hw_append_format(&pnm, "P6 %d %d 65535\n", WIDE, TALL);
    for (size_t i = 0; i < VALUES; i++) {
        deep[i] = (uint16_t)(rgb[i] << 8 | 0x55);
        hw_append_bytes(&pnm, (uint8_t[]){rgb[i], 0x55}, 2);
        bright[i] = rgb[i] | 0x80; // The three of a pixel share an exponent.
        radiance[i] = powf((float)bright[i] / 255, 2.2F);
    }
    png_image header = {NULL, PNG_IMAGE_VERSION, WIDE, TALL, PNG_FORMAT_LINEAR_RGB};
    HW_RESERVE(arena, &png, 2 * sizeof deep);
    png.count = png.capacity;
    assert_true(png_image_write_to_memory(&header, png.items, &png.count, false, deep, 0, NULL));
    stbi_write_hdr_to_func(append_to_text, &hdr, WIDE, TALL, 3, radiance);
    stbi_write_bmp_to_func(append_to_text, &bmp, WIDE, TALL, 3, rgb);
    stbi_write_tga_to_func(append_to_text, &tga, WIDE, TALL, 3, rgb);
    assert_decodes_to(arena, png, rgb, 0);
    assert_decodes_to(arena, hdr, bright, 3);
    assert_decodes_to(arena, bmp, rgb, 0);
    assert_decodes_to(arena, tga, rgb, 0);
    assert_null(hw_image_from_bytes(arena, "deep.ppm", (hw_bytes){pnm.items, pnm.count}));
}

TASK_TEST(what_a_cut_image_lacks_is_black) {
    static const char CUT[] = "P6 40 40 255\nabc";
    const hw_image *image = hw_image_from_bytes(arena, "cut", (hw_bytes){CUT, strlen(CUT)});
    hw_pixels pixels = hw_decode_image(arena, image); // Later versions of the decoder refuse it.
    for (size_t i = 1; pixels.rgba && i < (size_t)40 * 40; i++) {
        assert_memory_equal(pixels.rgba + 4 * i, "\0\0\0\xff", 4);
    }
}

TASK_TEST(only_real_images_are_taken) {
    const char *folder = temporary_folder(arena);
    write_text(arena, folder, "notes.png", "These are private notes, and no picture at all.");
    write_text(arena, folder, "empty.png", "");
    assert_null(hw_image_from_file(arena, folder, "notes.png"));
    assert_null(hw_image_from_file(arena, folder, "empty.png"));
    assert_null(hw_image_from_file(arena, folder, "absent.png"));

    hw_bytes png = hw_encode_png(arena, random_pixels(arena, 16, 16));
    hw_write_file(task, hw_path_join(arena, folder, "Wood é.JPG"), png.data, png.size);
    const hw_image *image = hw_image_from_file(arena, folder, ".\\wood é.jpg");
    assert_int_equal(image->format, HW_IMAGE_PNG);
    assert_int_equal(hw_image_files(arena, &image, 1, false)->bytes.size, png.size);

    write_text(arena, folder, "Wood é.JPG", "It was replaced by text after it was loaded.");
    assert_int_equal(hw_image_files(arena, &image, 1, false)->bytes.size, 0);
    assert_null(hw_decode_image(arena, image).rgba);
}

TASK_TEST(a_truncated_image_is_never_passed_on) {
    hw_bytes png = hw_encode_png(arena, random_pixels(arena, 4, 4));
    for (size_t size = 0; size < png.size; size++) {
        const hw_image *image = hw_image_from_bytes(arena, "cut", (hw_bytes){png.data, size});
        assert_true(!image || hw_image_files(arena, &image, 1, true)->bytes.size == 0);
    }
}

TASK_TEST(an_image_past_the_limit_is_refused_by_its_header) {
    hw_bytes png = hw_encode_png(arena, random_pixels(arena, 4, 4));
    char *huge = hw_copy(arena, png.data, png.size, 1);
    huge[18] = huge[22] = 0x3f; // The width and the height are now over 16,000.
    ((hw_config *)hw_task_config(task))->limits.max_image_pixels = 1000000;
    assert_null(hw_image_from_bytes(arena, "huge", (hw_bytes){huge, png.size}));
}

TASK_TEST(other_formats_become_png_where_they_must) {
    hw_pixels pixels = random_pixels(arena, 8, 8);
    hw_text jpeg = {arena};
    hw_text tga = {arena};
    stbi_write_jpg_to_func(append_to_text, &jpeg, 8, 8, 4, pixels.rgba, 90);
    stbi_write_tga_to_func(append_to_text, &tga, 8, 8, 4, pixels.rgba);
    const hw_image *images[] = {hw_image_from_bytes(arena, "a", (hw_bytes){jpeg.items, jpeg.count}),
                                hw_image_from_bytes(arena, "b", (hw_bytes){tga.items, tga.count})};
    hw_image_file *files = hw_image_files(arena, images, 2, true);
    assert_string_equal(files[0].extension, ".jpg");
    assert_memory_equal(files[0].bytes.data, jpeg.items, jpeg.count);
    assert_string_equal(files[1].extension, ".png");
    assert_memory_equal(hw_read_pixels(arena, hw_image_from_bytes(arena, "b", files[1].bytes)).rgba,
                        pixels.rgba, 256);
    assert_memory_equal(hw_image_files(arena, images, 1, false)->bytes.data, "\x89PNG", 4);
}

TASK_TEST(every_srgb_byte_survives_the_round_trip) {
    const hw_byte_tables *tables = hw_make_byte_tables(arena);
    for (int byte = 0; byte < 256; byte++) {
        assert_int_equal(hw_to_byte(tables, tables->values[1][byte], true), byte);
        assert_near(hw_linear_to_srgb(tables->values[1][byte]), byte / 255.0, 1e-12);
    }
    assert_int_equal(hw_to_byte(tables, NAN, true), 0);
}

TASK_TEST(samples_blend_and_wrap) {
    hw_pixels pixels = {(uint8_t[]){0, 0, 0, 255, 255, 0, 0, 255}, 2, 1};
    hw_texture *texture = hw_new_texture(arena, image_of(arena, pixels), HW_CHANNEL_R, false);
    const hw_byte_tables *tables = hw_make_byte_tables(arena);
    static const double AT[] = {0.375, 1, 1.25, -0.25};
    static const double EXPECTED[][4] = {[HW_WRAP_REPEAT] = {0.25, 0.5, 0, 1},
                                         [HW_WRAP_CLAMP] = {0.25, 1, 1, 0},
                                         [HW_WRAP_MIRROR] = {0.25, 1, 1, 0},
                                         [HW_WRAP_BLACK] = {0.25, 0.5, 0, 0}};
    for (hw_wrap wrap = HW_WRAP_REPEAT; wrap <= HW_WRAP_BLACK; wrap++) {
        texture->wrap_u = wrap;
        for (int i = 0; i < 4; i++) {
            assert_near(hw_sample_texture(texture, &pixels, tables, AT[i], 0.5).y,
                        EXPECTED[wrap][i], 1e-12);
        }
        assert_true(isfinite(hw_sample_texture(texture, &pixels, tables, NAN, INFINITY).x));
    }
}

TASK_TEST(a_placement_survives_splitting) {
    hw_uv_placement placement = {{2, -3}, 0.7, {0.1, 0.2}};
    hw_uv_transform transform = hw_uv_transform_from_placement(placement);
    hw_uv_placement split = hw_uv_transform_split(transform);
    assert_near(split.scale[1], -3, 1e-12);
    assert_near(split.radians, 0.7, 1e-12);
    hw_uv_transform shifted =
        hw_uv_transform_mul(transform, (hw_uv_transform){{{1, 0, 1}, {0, 1, 0}}});
    assert_near(shifted.m[0][2], 0.1 + 2 * cos(0.7), 1e-12);
}

TASK_TEST(folding_keeps_an_image_that_is_already_right) {
    const hw_image *image = solid(arena, 10, 20, 30, 40);
    hw_color_input color = {.texture = hw_new_texture(arena, image, HW_CHANNEL_RGB, true)};
    hw_scalar_input alpha = {1, hw_new_texture(arena, image, HW_CHANNEL_A, true)};
    hw_scalar_input green = {1, hw_new_texture(arena, image, HW_CHANNEL_G, false)};
    hw_scalar_input blue = {1, hw_new_texture(arena, image, HW_CHANNEL_B, false)};
    assert_ptr_equal(hw_fold_color(arena, &color, &alpha)->image, image);
    assert_ptr_equal(hw_fold_color(arena, &color, NULL)->image, image);
    assert_ptr_equal(hw_fold_metallic_roughness(arena, &blue, &green)->image, image);
    assert_ptr_equal(hw_fold_normal(arena, hw_new_normal_texture(arena, image, 1))->image, image);
    assert_null(hw_fold_color(arena, &(hw_color_input){0}, &(hw_scalar_input){0}));
    assert_null(hw_fold_normal(arena, NULL));
}

TASK_TEST(folding_applies_channels_scale_and_bias) {
    const hw_image *image = solid(arena, 255, 100, 30, 40);
    hw_texture *tinted = hw_new_texture(arena, image, HW_CHANNEL_RGB, true);
    tinted->scale = hw_v3(0.5, 1, 0);
    tinted->uv_transform.m[0][0] = 7;
    hw_color_input color = {.texture = tinted};
    assert_solid(arena, hw_fold_color(arena, &color, NULL), 188, 100, 0, 255);
    assert_near(hw_fold_color(arena, &color, NULL)->uv_transform.m[0][0], 7, 0);

    hw_scalar_input green = {1, hw_new_texture(arena, image, HW_CHANNEL_G, false)};
    assert_solid(arena, hw_fold_color(arena, &(hw_color_input){{1, 0, 0}}, &green), 255, 0, 0, 100);
    assert_solid(arena, hw_fold_scalar(arena, &green), 100, 100, 100, 255);
    assert_solid(arena, hw_fold_metallic_roughness(arena, &green, &(hw_scalar_input){0.5}), 255,
                 255, 100, 255);

    hw_texture *flipped = hw_new_normal_texture(arena, image, -1);
    assert_solid(arena, hw_fold_normal(arena, flipped), 0, 155, 30, 255);
}

TASK_TEST(udim_tiles_become_one_atlas) {
    const hw_image *tiles[HW_UDIM_COLUMNS * HW_UDIM_ROWS] = {solid(arena, 255, 0, 0, 255)};
    tiles[12] = solid(arena, 0, 255, 0, 255); // Number 1013.
    const hw_texture *texture = hw_udim_texture(arena, tiles, "set");
    hw_pixels pixels = hw_read_pixels(arena, texture->image);
    const hw_byte_tables *tables = hw_make_byte_tables(arena);
    assert_true(pixels.width == 3 && pixels.height == 2);
    assert_near(hw_sample_texture(texture, &pixels, tables, 0.5, 0.5).x, 1, 1e-9);
    assert_near(hw_sample_texture(texture, &pixels, tables, 2.5, 1.5).y, 1, 1e-9);
    assert_near(hw_length(hw_sample_texture(texture, &pixels, tables, 2.5, 0.5)), 0, 1e-9);
}

TASK_TEST(a_bake_is_cached_by_the_content_of_its_images) {
    hw_config config = hw_default_config();
    config.cache_dir = temporary_folder(arena);
    static const struct {
        uint8_t red;
        bool is_computed;
    } RUNS[] = {{10, true}, {10, false}, {20, true}};
    for (size_t i = 0; i < HW_COUNT_OF(RUNS); i++) {
        hw_graph *graph = hw_graph_create(arena);
        hw_texture *source =
            hw_new_texture(arena, solid(arena, RUNS[i].red, 0, 0, 255), HW_CHANNEL_RGB, false);
        hw_value value = hw_graph_texture(graph, source, hw_graph_uv(graph));
        value.lanes[1] = hw_graph_add(graph, (hw_instruction){HW_OP_PERLIN, {value.lanes[0]}, {2}});
        const hw_image *image = hw_recipe_texture(arena, graph, value, "baked", false, 4)->image;

        hw_context *context = hw_context_create(&config);
        hw_pixels *pixels;
        assert_int_equal(hw_image_pixels(context, image, &pixels), HW_OK);
        assert_true(pixels->width == 4 && pixels->rgba[0] == RUNS[i].red);
        bool computed = false;
        for (size_t k = 0; k < hw_timing_count(context); k++) {
            computed |= hw_equal(hw_timing_at(context, k).stage, "bake");
        }
        assert_int_equal(computed, RUNS[i].is_computed);
        hw_free(pixels);
        hw_context_destroy(context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_png_keeps_every_byte),
        cmocka_unit_test(images_of_any_depth_decode_whole),
        cmocka_unit_test(what_a_cut_image_lacks_is_black),
        cmocka_unit_test(only_real_images_are_taken),
        cmocka_unit_test(a_truncated_image_is_never_passed_on),
        cmocka_unit_test(an_image_past_the_limit_is_refused_by_its_header),
        cmocka_unit_test(other_formats_become_png_where_they_must),
        cmocka_unit_test(every_srgb_byte_survives_the_round_trip),
        cmocka_unit_test(samples_blend_and_wrap),
        cmocka_unit_test(a_placement_survives_splitting),
        cmocka_unit_test(folding_keeps_an_image_that_is_already_right),
        cmocka_unit_test(folding_applies_channels_scale_and_bias),
        cmocka_unit_test(udim_tiles_become_one_atlas),
        cmocka_unit_test(a_bake_is_cached_by_the_content_of_its_images),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
