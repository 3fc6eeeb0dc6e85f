// Answers worked out by hand for each shader node and surface.
#include <stdlib.h>

#include "material/formula.h"
#include "material/image.h"
#include "material/mdl_file.h"
#include "material/sampler.h"
#include "support.h"

// Every image is this one, of 2 x 2 texels: red and green above, blue and a faint grey below.
static const hw_texture *load_image(void *user, const char *path) {
    static uint8_t rgba[] = {255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 128, 128, 128, 51};
    hw_arena *arena = user;
    if (hw_equal(path, "missing")) {
        return NULL;
    }
    hw_bytes png = hw_encode_png(arena, (hw_pixels){rgba, 2, 2});
    return hw_new_texture(arena, hw_image_from_bytes(arena, path, png), HW_CHANNEL_RGB, false);
}

static int read_primvar(void *user, const char *name, double numbers[4]) {
    (void)user;
    memcpy(numbers, (double[]){0.1, 0.2, 0.3}, 3 * sizeof(double));
    return hw_equal(name, "displayColor") ? 3 : 0;
}

static int parse_numbers(const char *text, double numbers[4]) {
    int count = 0;
    for (char *end; count < 4; text = end + (*end == ',')) {
        numbers[count] = strtod(text, &end);
        if (end == text) {
            break;
        }
        count++;
    }
    return count;
}

// From "id name=1,2,3 name=text name=text:colour_space".
static hw_shader *parse_shader(hw_arena *arena, const char *text) {
    char *rest = hw_string_copy(arena, text);
    hw_shader *shader = HW_NEW(arena, hw_shader);
    shader->name = shader->id = strsep(&rest, " ");
    while (rest) {
        hw_shader_input input = {strsep(&rest, "=")};
        char *space = strsep(&rest, " ");
        const char *value = strsep(&space, ":");
        input.size = parse_numbers(value, input.numbers);
        input.has_numbers = input.size > 0;
        input.text = input.has_numbers ? NULL : value;
        input.color_space = space;
        HW_PUSH(arena, &shader->inputs, input);
    }
    return shader;
}

static hw_shader *feed(hw_arena *arena, hw_shader *reader, const char *input,
                       const hw_shader *source, const char *output) {
    HW_PUSH(arena, &reader->inputs, (hw_shader_input){input, source, output});
    return reader;
}

static hw_material convert(hw_arena *arena, const hw_shader *surface) {
    hw_shader_host host = {load_image, read_primvar, arena};
    return hw_convert_surface(arena, surface, "test", &host).material;
}

static hw_material show(hw_arena *arena, const hw_shader *source, const char *output) {
    return convert(arena, feed(arena, parse_shader(arena, "UsdPreviewSurface"), "diffuseColor",
                               source, output));
}

static hw_vec3 texel_at(hw_arena *arena, const hw_texture *texture, double u, double v) {
    assert_non_null(texture);
    hw_pixels pixels = hw_read_pixels(arena, texture->image);
    return hw_sample_texture(texture, &pixels, hw_make_byte_tables(arena), u, v);
}

#define assert_color(actual, r, g, b, tolerance)                                                   \
    assert_near(hw_distance(actual, hw_v3(r, g, b)), 0, tolerance)

typedef struct answer {
    const char *node, *expected, *output;
} answer;

static const answer ANSWERS[] = {
    {"ND_constant_color3 value=0.1,0.2,0.3", "0.1,0.2,0.3"},
    {"ND_add_color3FA in1=1,2,3 in2=0.5", "1.5,2.5,3.5"},
    {"ND_subtract_vector2 in1=1,2 in2=3,1", "-2,1"},
    {"ND_multiply_color4 in1=1,2,3,4 in2=2,3,4,5", "2,6,12,20"},
    {"ND_divide_vector2 in1=1,2 in2=4,0", "0.25,0"},
    {"ND_modulo_vector2FA in1=7,-1 in2=3", "1,2"},
    {"ND_fract_vector2 in=1.25,-0.25", "0.25,0.75"},
    {"ND_invert_float in=0.2", "0.8"},
    {"ND_absval_vector2 in=-2,3", "2,3"},
    {"ND_sign_vector3 in=-2,0,3", "-1,0,1"},
    {"ND_floor_vector2 in=1.7,-1.2", "1,-2"},
    {"ND_ceil_vector2 in=1.2,-1.7", "2,-1"},
    {"ND_round_vector3 in=1.4,1.6,-1.6", "1,2,-2"},
    {"ND_power_float in1=2 in2=3", "8"},
    {"ND_safepower_float in1=-4 in2=0.5", "-2"},
    {"ND_sin_float in=0.5235988", "0.5"},
    {"ND_cos_float in=1.0471976", "0.5"},
    {"ND_tan_float in=0.7853982", "1"},
    {"ND_asin_float in=0.5", "0.5235988"},
    {"ND_acos_float in=0.5", "1.0471976"},
    {"ND_atan2_float iny=1 inx=-1", "2.3561945"},
    {"ND_atan2_float in1=1 in2=-1", "2.3561945"},
    {"ND_sqrt_vector2 in=9,-1", "3,0"},
    {"ND_ln_float in=7.389056", "2"},
    {"ND_exp_float in=2", "7.389056"},
    {"ND_clamp_vector3 in=-1,0.5,2", "0,0.5,1"},
    {"ND_min_vector2 in1=1,4 in2=2,3", "1,3"},
    {"ND_max_vector2 in1=1,4 in2=2,3", "2,4"},
    {"ND_trianglewave_float in=1.8", "0.2"},
    {"ND_normalize_vector2 in=3,4", "0.6,0.8"},
    {"ND_magnitude_vector3 in=2,3,6", "7,7,7"},
    {"ND_distance_vector2 in1=1,1 in2=4,5", "5,5"},
    {"ND_dotproduct_vector2 in1=1,2 in2=3,4", "11,11"},
    {"ND_crossproduct_vector3 in1=1,2,3 in2=4,5,6", "-3,6,-3"},
    {"ND_rotate2d_vector2 in=1,2 amount=90", "2,-1"},
    {"ND_rotate3d_vector3 in=1,2,3 amount=90 axis=0,0,2", "2,-1,3"},
    {"ND_place2d_vector2 texcoord=3,5 pivot=1,1 scale=2,2 rotate=90 offset=1,0", "2,0"},
    {"ND_place2d_vector2 texcoord=3,5 pivot=1,1 scale=2,2 rotate=90 offset=1,0 operationorder=1",
     "3,0.5"},
    {"UsdTransform2d in=1,2 scale=2,3 rotation=90 translation=1,1", "-5,3", "result"},
    {"ND_remap_float in=3 inlow=2 inhigh=6 outlow=10 outhigh=20", "12.5"},
    {"ND_range_float in=3 inlow=2 inhigh=6 gamma=2 outlow=10 outhigh=20", "15"},
    {"ND_range_float in=3 doclamp=1", "1"},
    {"ND_smoothstep_vector3 in=-1,0.25,2", "0,0.15625,1"},
    {"ND_contrast_float in=0.6 amount=2", "0.7"},
    {"ND_luminance_color4 in=1,0,0,0.5", "0.2722287,0.2722287,0.2722287,0.5"},
    {"ND_saturate_color3 in=1,0,0 amount=0.5 lumacoeffs=0.2,0.7,0.1", "0.6,0.1,0.1"},
    {"ND_rgbtohsv_color3 in=0.2,0.4,0.8", "0.611111,0.75,0.8"},
    {"ND_rgbtohsv_color3 in=1,0,0.6", "0.9,1,1"},
    {"ND_hsvtorgb_color3 in=0.25,0.5,0.8", "0.6,0.8,0.4"},
    {"ND_hsvadjust_color3 in=1,0,0 amount=0.5,0.5,0.5", "0.25,0.5,0.5"},
    {"ND_colorcorrect_color3 in=0.25,0.25,1 gamma=2 lift=0.2 gain=0.5 contrast=2 exposure=1",
     "0.2,0.2,1"},
    {"ND_blur_float in=0.3", "0.3"},
    {"ND_mix_color3 fg=1,0,0 bg=0,0,1 mix=0.25", "0.25,0,0.75"},
    {"ND_premult_color4 in=1,0.5,0,0.5", "0.5,0.25,0,0.5"},
    {"ND_unpremult_color4 in=0.5,0.25,0,0.5", "1,0.5,0,0.5"},
    {"ND_plus_float fg=0.2 bg=0.5 mix=0.5", "0.6"},
    {"ND_minus_float fg=0.2 bg=0.5 mix=0.5", "0.4"},
    {"ND_difference_float fg=0.8 bg=0.5", "0.3"},
    {"ND_burn_float fg=0.8 bg=0.6", "0.5"},
    {"ND_dodge_float fg=0.2 bg=0.4", "0.5"},
    {"ND_screen_float fg=0.5 bg=0.4", "0.7"},
    {"ND_overlay_color3 fg=0.25,0.25,0.5 bg=0.2,0.8,0.5", "0.1,0.7,0.5"},
    {"ND_disjointover_color4 fg=0.1,0,0,0.6 bg=0,0.4,0,0.8", "0.1,0.2,0,1"},
    {"ND_in_color4 fg=1,0,0,0.6 bg=0,1,0,0.5", "0.5,0,0,0.3"},
    {"ND_mask_color4 fg=1,0,0,0.6 bg=0,1,0,0.5", "0,0.6,0,0.3"},
    {"ND_matte_color4 fg=1,0,0,0.6 bg=0,1,0,0.5", "0.6,0.4,0,0.8"},
    {"ND_out_color4 fg=1,0,0,0.6 bg=0,1,0,0.25", "0.75,0,0,0.45"},
    {"ND_over_color4 fg=1,0,0,0.6 bg=0,1,0,0.5", "1,0.4,0,0.8"},
    {"ND_inside_float in=0.5 mask=0.2", "0.1"},
    {"ND_outside_float in=0.5 mask=0.2", "0.4"},
    {"ND_ifgreater_float value1=1 value2=1 in1=5 in2=6", "6"},
    {"ND_ifgreatereq_float value1=1 value2=1 in1=5 in2=6", "5"},
    {"ND_ifequal_floatB value1=1 value2=0 in1=5 in2=6", "6"},
    {"ND_ifgreater_booleanI value1=2 value2=1", "1"},
    {"ND_ifgreatereq_boolean value1=0 value2=1", "0"},
    {"ND_ifequal_booleanB value1=1 value2=1", "1"},
    {"ND_switch_float in1=5 in2=6 in3=7 which=1.5", "6"},
    {"ND_logical_and in1=1 in2=0", "0"},
    {"ND_logical_or in1=1 in2=0", "1"},
    {"ND_logical_xor in1=1 in2=1", "0"},
    {"ND_logical_not in=0", "1"},
    {"ND_dot_vector2 in=1,2", "1,2"},
    {"ND_convert_float_color3 in=2", "2,2,2"},
    {"ND_convert_vector2_vector4 in=2,3", "2,3,0,1"},
    {"ND_convert_color4_color3 in=1,2,3,4", "1,2,3"},
    {"ND_swizzle_color3_color4 in=2,3,4 channels=bg01", "4,3,0,1"},
    {"ND_extract_vector2 in=2,3 index=1", "3,3"},
    {"ND_combine2_vector2 in1=1 in2=2", "1,2"},
    {"ND_combine2_color4CF in2=2", "0,0,0,2"},
    {"ND_combine2_vector4VF in1=1,2,3", "1,2,3,0"},
    {"ND_combine2_vector4VV in2=1,2", "0,0,1,2"},
    {"ND_combine3_color3 in1=1 in2=2 in3=3", "1,2,3"},
    {"ND_combine4_color4 in1=1 in2=2 in3=3 in4=4", "1,2,3,4"},
    {"ND_separate2_vector2 in=1,2", "2", "outy"},
    {"ND_separate3_color3 in=1,2,3", "3", "outb"},
    {"ND_separate4_vector4 in=1,2,3,4", "4", "outw"},
    {"ND_ramplr_float valuel=1 valuer=5 texcoord=0.25,0", "2"},
    {"ND_ramptb_float valuet=1 valueb=5 texcoord=0,0.25", "4"},
    {"ND_ramp4_float valuetl=1 valuetr=5 valuebl=0 valuebr=16 texcoord=0.25,0.5", "3"},
    {"ND_splitlr_float valuel=1 valuer=5 texcoord=0.25,0.75", "1"},
    {"ND_splittb_float valuet=1 valueb=5 texcoord=0.25,0.75", "1"},
    {"ND_ramp texcoord=0.25,0", "0.15625,0.15625,0.15625,1"},
    {"ND_ramp texcoord=0.75,0 interpolation=0 interval2=0.5 color3=1,0,0,1", "1,0.5,0.5,1"},
    {"ND_ramp_gradient x=0.5 interpolation=2", "0,0,0,1"},
    {"ND_checkerboard_color3 color1=1,0,0 texcoord=0.13,0.01", "1,0,0"},
    {"ND_circle_float texcoord=0.3,0.3", "1"},
    {"ND_circle_float texcoord=0.4,0.4", "0"},
    {"ND_line_float texcoord=0.5,0.6", "1"},
    {"ND_line_float texcoord=0.9,0.9", "0"},
    {"ND_grid_color3 texcoord=0.5,0.99", "1,1,1"},
    {"ND_grid_color3 texcoord=0.99,1.5 staggered=1", "0,0,0"},
    // Gradient noise is 0 on the lattice, and with no jitter Worley's points are the cells'
    // centres.
    {"ND_noise2d_color3FA texcoord=3,4 amplitude=2 pivot=0.5", "0.5,0.5,0.5"},
    {"ND_noise3d_float position=3,4,5 pivot=0.25", "0.25"},
    {"ND_fractal2d_vector2 texcoord=3,4", "0,0"},
    {"ND_fractal3d_float position=3,4,5", "0"},
    {"ND_worleynoise2d_vector3 texcoord=0.5,0.75 jitter=0", "0.25,0.75,1.0307764"},
    {"ND_worleynoise3d_float position=0.5,0.2,0.1 jitter=0", "0.5"},
    {"ND_unifiednoise2d_float texcoord=3,4 outmin=2 outmax=4", "3"},
    // Computed apart from this code, by the steps of MaterialX's GLSL.
    {"ND_noise2d_vector4 texcoord=1.3,-2.6", "0.312396,0.699420,-0.475755,-0.043631"},
    {"ND_noise3d_vector3 position=1.3,-2.6,0.2", "0.577647,0.555582,0.167746"},
    {"ND_cellnoise2d_float texcoord=1.3,-2.6", "0.209509"},
    {"ND_cellnoise3d_float position=1.3,-2.6,0.2", "0.415510"},
    {"ND_worleynoise2d_vector3 texcoord=1.3,-2.6", "0.139660,0.674734,1.292104"},
    {"ND_worleynoise3d_vector3 position=1.3,-2.6,0.2", "0.214432,0.720338,0.779460"},
    {"ND_normal_vector3", "0,0,1"},
    {"ND_tangent_vector3", "1,0,0"},
    {"ND_bitangent_vector3", "0,1,0"},
    {"ND_normalmap_float in=0.65,0.5,0.9 scale=2", "0.6,0,0.8"},
    {"ND_heighttonormal_vector3 in=1", "0.5,0.5,1"},
    {"ND_bump_vector3 height=1", "0,0,1"},
    {"ND_geomcolor_color3", "0.1,0.2,0.3"},
    {"ND_geompropvalue_float geomprop=wear default=0.7", "0.7"},
    {"UsdPrimvarReader_float3 varname=displayColor fallback=1,1,1", "0.1,0.2,0.3", "result"},
    {"MayaND_fileTexture_color3 inColor=1,2,3 colorGain=2,2,2", "2,4,6", "outColor"},
    {"ND_image_color3 file=missing default=1,0,1", "1,0,1"},
    {"UsdUVTexture file=missing fallback=1,2,3,4 scale=2,2,2,2", "2", "g"},
    {"ND_constant_color3 value=0.5,0.02,1:srgb_texture", "0.214041,0.001548,1"},
    {"ND_constant_color3 value=0.5,0,1:g18_rec709", "0.287175,0,1"},
    {"ND_constant_color3 value=0.5,0,1:gamma22", "0.217638,0,1"},
    {"ND_constant_color4 value=0.5,0,1,0.5:rec709_display", "0.189465,0,1,0.5"},
    {"ND_constant_color3 value=0,1,0:ACEScg", "-0.621792,1.140805,-0.128969"},
    // Each space has the same white, so greys change by their gamma alone.
    {"ND_constant_color3 value=0.5,0.5,0.5:g22_ap1", "0.217638,0.217638,0.217638"},
    {"ND_constant_color3 value=0.5,0.5,0.5:adobergb", "0.217756,0.217756,0.217756"},
    {"ND_constant_color3 value=0.5,0.5,0.5:srgb_displayp3", "0.214041,0.214041,0.214041"},
    {"ND_constant_color3 value=0.5,0.5,0.5:unheard_of", "0.5,0.5,0.5"},
    {"ND_unheard_of_color3 in=1,2,3", "1,2,3"},
};

static hw_value evaluate_node(hw_graph *graph, const char *text, const char *output) {
    hw_arena *arena = graph->arena;
    hw_shader_host host = {load_image, read_primvar, arena};
    hw_shader *surface = parse_shader(arena, "UsdPreviewSurface");
    feed(arena, surface, "diffuseColor", parse_shader(arena, text), output ? output : "out");
    return hw_evaluate_surface(&(hw_evaluation){graph, &host, "Diffuse"}, surface);
}

static double scalar_of(hw_arena *arena, const char *text) {
    hw_graph *graph = hw_graph_create(arena);
    double value = NAN;
    hw_graph_is_constant(graph, evaluate_node(graph, text, NULL).lanes[0], &value);
    return value;
}

TASK_TEST(nodes_give_the_answers_worked_out_by_hand) {
    for (const answer *row = ANSWERS; row < ANSWERS + HW_COUNT_OF(ANSWERS); row++) {
        hw_graph *graph = hw_graph_create(arena);
        hw_value value = evaluate_node(graph, row->node, row->output);
        double expected[4];
        if (parse_numbers(row->expected, expected) != value.size) {
            fail_msg("%s has %d lanes", row->node, value.size);
        }
        for (int lane = 0; lane < value.size; lane++) {
            double actual = NAN;
            hw_graph_is_constant(graph, value.lanes[lane], &actual);
            if (!(fabs(actual - expected[lane]) < 1e-5)) {
                fail_msg("%s gives %g in lane %d, not %s", row->node, actual, lane, row->expected);
            }
        }
    }
}

TASK_TEST(noise_follows_its_definition) {
    double first = scalar_of(arena, "ND_noise2d_float texcoord=0.3,0.4");
    double second = scalar_of(arena, "ND_noise2d_float texcoord=0.9,1.2");
    assert_true(first != 0 && second != 0);
    assert_near(scalar_of(arena, "ND_fractal2d_float texcoord=0.3,0.4 octaves=2 lacunarity=3"),
                first + second / 2, 1e-9);
    double cell = scalar_of(arena, "ND_cellnoise3d_float position=1.1,-2.2,3.3");
    assert_true(cell == scalar_of(arena, "ND_cellnoise3d_float position=1.9,-2.9,3"));
    assert_true(cell != scalar_of(arena, "ND_cellnoise3d_float position=2.1,-2.2,3.3"));
    assert_true(scalar_of(arena, "ND_worleynoise2d_float texcoord=1.2,2.3 jitter=0 style=1") ==
                scalar_of(arena, "ND_cellnoise2d_float texcoord=1.2,2.3"));
}

TASK_TEST(a_tinted_and_tiled_image_is_not_baked) {
    hw_shader *image =
        parse_shader(arena, "ND_tiledimage_color3 file=a uvtiling=2,3 uvoffset=0.5,0");
    hw_shader *mix =
        feed(arena, parse_shader(arena, "ND_mix_color3 bg=1,0,0 mix=0.25"), "fg", image, "out");
    hw_shader *clamp = feed(arena, parse_shader(arena, "ND_clamp_color3"), "in", mix, "out");
    const hw_texture *texture = show(arena, clamp, "out").diffuse_color.texture;
    assert_null(texture->image->recipe);
    assert_true(texture->srgb);
    assert_color(texture->scale, 0.25, 0.25, 0.25, 0);
    assert_color(texture->bias, 0.75, 0, 0, 0);
    assert_true(
        hw_uv_transform_equal(texture->uv_transform, (hw_uv_transform){{{2, 0, -0.5}, {0, 3, 0}}}));
}

TASK_TEST(arithmetic_on_an_image_is_baked_texel_by_texel) {
    hw_shader *image = parse_shader(arena, "ND_tiledimage_color3 file=a:raw uvtiling=4,4");
    hw_shader *square =
        feed(arena, parse_shader(arena, "ND_power_color3FA in2=2"), "in1", image, "out");
    const hw_texture *texture = show(arena, square, "out").diffuse_color.texture;
    assert_non_null(texture->image->recipe);
    assert_int_equal(texture->image->width, 2);
    assert_color(texel_at(arena, texture, 1.25 / 4, 2.75 / 4), 1, 0, 0, 1e-9);
    assert_color(texel_at(arena, texture, 0.75 / 4, 0.25 / 4), 0.252, 0.252, 0.252, 0.004);
}

TASK_TEST(patterns_are_baked_over_the_unit_square) {
    hw_material material =
        show(arena, parse_shader(arena, "ND_ramptb_color3 valuet=1,0,0 valueb=0,0,1"), "out");
    assert_color(texel_at(arena, material.diffuse_color.texture, 0.3, 0.75), 0.75, 0, 0.25, 0.006);
    assert_color(material.diffuse_color.value, 0.5, 0, 0.5, 1e-9);

    hw_shader *bright = parse_shader(arena, "ND_splitlr_color3 valuel=4,0,0 valuer=0,1,0");
    material = convert(arena, feed(arena, parse_shader(arena, "UsdPreviewSurface"), "emissiveColor",
                                   bright, "out"));
    assert_color(texel_at(arena, material.emissive_color.texture, 0.2, 0.5), 4, 0, 0, 1e-9);
}

TASK_TEST(what_depends_on_position_takes_its_mean) {
    hw_shader *noise = parse_shader(arena, "ND_noise3d_color3 amplitude=0.1,0.1,0.1 pivot=0.4");
    feed(arena, noise, "position", parse_shader(arena, "ND_position_vector3"), "out");
    hw_material material = show(arena, noise, "out");
    assert_null(material.diffuse_color.texture);
    assert_color(material.diffuse_color.value, 0.4, 0.4, 0.4, 0.03);
}

TASK_TEST(image_nodes_place_and_read_their_texels) {
    static const answer AT_TOP_LEFT[] = {
        {"UsdUVTexture file=a scale=0.5,1,1,1 bias=0,0.25,0,0", "0.5,0.25,0", "rgb"},
        {"UsdUVTexture file=a st=0.75,0.25", "0.2,0.2,0.2", "a"},
        {"UsdUVTexture file=a st=0.75,0.25", "0.21586,0.21586,0.21586", "rgb"},
        {"UsdUVTexture file=a st=0.75,0.25 sourceColorSpace=raw", "0.50196,0.50196,0.50196", "g"},
        {"UsdUVTexture file=a st=1.25,0.75 wrapS=mirror", "0,1,0", "rgb"},
        {"UsdUVTexture file=a st=0.25,-3 wrapT=clamp", "0,0,1", "rgb"},
        {"UsdUVTexture file=a st=1.25,0.75 wrapS=black", "0,0,0", "rgb"},
        {"ND_image_vector3 file=a:sRGB texcoord=0.75,0.25", "0.50196,0.50196,0.50196", "out"},
        {"ND_hextiledimage_color3 file=a tiling=3,1", "0,1,0", "out"},
        {"ND_triplanarprojection_color3 filex=a", "1,0,0", "out"},
        {"ND_gltf_image_color3_color3_1_0 file=a offset=0,0.5 factor=1,1,0.5", "0,0,0.5", "out"},
        {"ND_gltf_colorimage file=a offset=0.5,0 color=1,0.5,1,1", "0,0.5,0", "outcolor"},
        {"gltf_texture_lookup texture=a offset=0,1.5 wrap_t=33071", "0,0,1", "out"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(AT_TOP_LEFT); i++) {
        const answer *row = &AT_TOP_LEFT[i];
        double rgb[4];
        parse_numbers(row->expected, rgb);
        hw_material material = show(arena, parse_shader(arena, row->node), row->output);
        assert_color(texel_at(arena, material.diffuse_color.texture, 0.25, 0.75), rgb[0], rgb[1],
                     rgb[2], 1e-4);
    }
}

TASK_TEST(normal_maps_stay_plain_images) {
    static const answer MAPS[] = {
        {"UsdUVTexture file=a", "2,2,2", "rgb"},
        {"ND_gltf_normalmap_vector3_1_0 file=a", "2,2,2", "out"},
        {"gltf_normal_texture_lookup texture=a normal_scale_factor=0.5", "1,1,2", "out"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(MAPS); i++) {
        double scale[4];
        parse_numbers(MAPS[i].expected, scale);
        hw_shader *surface = parse_shader(arena, "UsdPreviewSurface");
        feed(arena, surface, "normal", parse_shader(arena, MAPS[i].node), MAPS[i].output);
        const hw_texture *normal = convert(arena, surface).normal;
        assert_null(normal->image->recipe);
        assert_false(normal->srgb);
        assert_color(normal->scale, scale[0], scale[1], scale[2], 0);
        assert_color(normal->bias, -scale[0] / 2, -scale[1] / 2, -1, 0);
    }
}

TASK_TEST(surfaces_give_the_nearest_preview_surface) {
    // Diffuse, emissive red, opacity, threshold, metallic, roughness and index of refraction.
    static const struct {
        const char *surface;
        double expected[9];
    } SURFACES[] = {
        {"UsdPreviewSurface metallic=1 useSpecularWorkflow=1",
         {0.18, 0.18, 0.18, 0, 1, 0, 0, 0.5, 1.5}},
        {"ND_standard_surface_surfaceshader base=0.5 base_color=1,0.5,0 coat=0.5 coat_color=0,1,1 "
         "emission=2 opacity=1,0.5,0",
         {0.25, 0.25, 0, 1, 0.5, 0, 0, 0.2, 1.5}},
        {"ND_standard_surface_surfaceshader_100 base=0.5", {0.5, 0.5, 0.5, 0, 1, 0, 0, 0.2, 1.5}},
        {"ND_open_pbr_surface_surfaceshader transmission_weight=1 transmission_color=0,1,0 "
         "emission_luminance=500 specular_ior=1.3",
         {0, 1, 0, 0.5, 0.25, 0, 0, 0.3, 1.3}},
        {"ND_gltf_pbr_surfaceshader alpha=0.3", {1, 1, 1, 0, 1, 0, 1, 1, 1.5}},
        {"ND_gltf_pbr_surfaceshader alpha=0.3 alpha_mode=1", {1, 1, 1, 0, 0.3, 0.5, 1, 1, 1.5}},
        {"ND_surface_unlit emission=0.5 transmission=0.25", {0, 0, 0, 0.5, 0.75, 0, 0, 1, 1.5}},
        {"MayaND_lambert_surfaceshader transparency=0.6,0.6,0.6",
         {0.4, 0.4, 0.4, 0, 0.4, 0, 0, 0.5, 1.5}},
        {"OmniPBR diffuse_tint=1,0.5,0 opacity_constant=0.5 emissive_intensity=1e4",
         {0.2, 0.1, 0, 0, 1, 0, 0, 0.5, 1.5}},
        {"OmniPBR_ClearCoat enable_opacity=1 opacity_constant=0.5 enable_emission=1 "
         "diffuse_texture=missing metallic_constant=1",
         {0.2, 0.2, 0.2, 0.04, 0.5, 0, 1, 0.5, 1.5}},
        {"OmniPBR_Opacity opacity_constant=0.5", {0.2, 0.2, 0.2, 0, 0.5, 0, 0, 0.5, 1.5}},
        {"OmniGlass glass_color=0,0.5,1 frosting_roughness=0.1",
         {0, 0.5, 1, 0, 0.25, 0, 0, 0.1, 1.491}},
        {"OmniSurfaceLite diffuse_reflection_color=1,0.5,0 metalness=0.3",
         {0.8, 0.4, 0, 0, 1, 0, 0.3, 0.2, 1.5}},
        {"gltf_material base_color_factor=1,0,0 alpha_mode=2 base_alpha=0.4 metallic_factor=0",
         {1, 0, 0, 0, 0.4, 0, 0, 1, 1.5}},
        {"Brushed_Steel diffuse_color=0.3,0.2,0.1 roughness=0.7",
         {0.3, 0.2, 0.1, 0, 1, 0, 0, 0.7, 1.5}},
    };
    for (size_t i = 0; i < HW_COUNT_OF(SURFACES); i++) {
        hw_material m = convert(arena, parse_shader(arena, SURFACES[i].surface));
        hw_vec3 rgb = m.diffuse_color.value;
        double actual[] = {rgb.x,
                           rgb.y,
                           rgb.z,
                           m.emissive_color.value.x,
                           m.opacity.value,
                           m.opacity_threshold,
                           m.metallic.value,
                           m.roughness.value,
                           m.ior};
        for (size_t k = 0; k < HW_COUNT_OF(actual); k++) {
            if (fabs(actual[k] - SURFACES[i].expected[k]) > 1e-9) {
                fail_msg("%s gives %g in place %zu", SURFACES[i].surface, actual[k], k);
            }
        }
    }
}

TASK_TEST(surfaces_mix_field_by_field) {
    hw_shader *mix = parse_shader(arena, "ND_mix_surfaceshader mix=0.25");
    feed(arena, mix, "fg", parse_shader(arena, "ND_gltf_pbr_surfaceshader base_color=1,0,0"),
         "out");
    feed(arena, mix, "bg", parse_shader(arena, "ND_surface_unlit"), "out");
    hw_material material = convert(arena, mix);
    assert_color(material.diffuse_color.value, 0.25, 0, 0, 1e-9);
    assert_near(material.metallic.value, 0.25, 1e-9);
    assert_near(material.ior, 1.5, 1e-9);
}

TASK_TEST(omnipbr_reads_its_textures) {
    hw_material m = convert(
        arena, parse_shader(
                   arena, "OmniPBR diffuse_texture=a albedo_brightness=0.5 albedo_add=0.1 "
                          "diffuse_tint=1,1,0 texture_scale=3,1 "
                          "enable_ORM_texture=1 ORM_texture=b "
                          "reflection_roughness_texture_influence=0.5 metallic_texture_influence=1 "
                          "ao_to_diffuse=1 normalmap_texture=c bump_factor=0.5 enable_opacity=1 "
                          "enable_opacity_texture=1 "
                          "opacity_texture=d opacity_mode=0"));
    assert_color(texel_at(arena, m.diffuse_color.texture, 0.25, 0.75), 0.1, 0.6, 0, 1e-9);
    assert_near(texel_at(arena, m.roughness.texture, 0.25, 0.75).x, 0.75, 1e-9);
    assert_int_equal(m.metallic.texture->channel, HW_CHANNEL_B);
    assert_int_equal(m.occlusion.texture->channel, HW_CHANNEL_R);
    assert_color(m.normal->scale, 1, -1, 2, 0);
    assert_near(texel_at(arena, m.opacity.texture, 0.25, 0.25).x, 0.2, 1e-9);

    m = convert(arena,
                parse_shader(arena, "OmniSurface metalness_image=a metalness_image_alpha_mode=2"));
    assert_int_equal(m.metallic.texture->channel, HW_CHANNEL_G);
}

static const char PRESETS[] =
    "mdl 1.4;\r\nusing ::OmniPBR import OmniPBR; // export material Oak(*) = Wrong(\r"
    "export material Oak(*) [[ anno::key_words(string[](\"a ) = \\\" b\")) ]]\r\n"
    " = OmniPBR::OmniPBR( /* diffuse_tint: color(9), */ diffuse_tint: color(.5f, 1.f, 2e-1f),\r\n"
    "  diffuse_texture: texture_2d(\"./oak é.png\", ::tex::gamma_linear), ao_texture: "
    "texture_2d(),\r\n"
    "  texture_translate: float2(-0.5), metallic_constant: 1.0, enable_opacity: true,\r\n"
    "  opacity_mode: base::mono_maximum, geometry_normal: state::normal(), bump_factor: 2 * x);\r\n"
    "export material Paint(uniform color tone = color(0.25) [[ anno::hidden() ]], float gloss = "
    "0.1)\r\n"
    " = let { float unused = f(1, 2); } in Oak(diffuse_tint: tone, reflection_roughness_constant: "
    "gloss);\r\n"
    "export material Own(color diffuse_color = color(1, 0, 0)) = material(thin_walled: true);";

static hw_shader *preset(hw_arena *arena, const char *text, size_t size) {
    hw_shader *shader = parse_shader(arena, text);
    hw_apply_mdl_file(arena, shader, (hw_bytes){hw_copy(arena, PRESETS, size, 1), size}, "x.usdz[",
                      "]");
    return shader;
}

TASK_TEST(mdl_presets_become_what_they_call) {
    hw_shader *oak = preset(arena, "Oak metallic_constant=0.25", strlen(PRESETS));
    assert_string_equal(oak->id, "OmniPBR");
    assert_string_equal(hw_find_shader_input(oak, "diffuse_texture")->text, "x.usdz[oak é.png]");
    assert_near(hw_find_shader_input(oak, "opacity_mode")->numbers[0], 3, 0);
    assert_null(hw_find_shader_input(oak, "bump_factor"));
    hw_material material = convert(arena, oak);
    assert_near(material.metallic.value, 0.25, 0);
    assert_false(material.diffuse_color.texture->srgb);
    assert_color(material.diffuse_color.texture->scale, 0.5, 1, 0.2, 1e-12);
    assert_near(material.diffuse_color.texture->uv_transform.m[1][2], -0.5, 0);

    material = convert(arena, preset(arena, "Paint gloss=0.9", strlen(PRESETS)));
    assert_color(material.diffuse_color.texture->scale, 0.25, 0.25, 0.25, 0);
    assert_near(material.roughness.value, 0.9, 0);
    assert_color(convert(arena, preset(arena, "Own", strlen(PRESETS))).diffuse_color.value, 1, 0, 0,
                 0);

    for (size_t size = 0; size < strlen(PRESETS); size++) {
        assert_non_null(preset(arena, "Paint", size)->id);
    }
}

static void convert_in_scratch(hw_task *task, void *user) {
    show(hw_scratch_begin(task), user, "out");
}

TASK_TEST(endless_networks_are_refused) {
    assert_fails(task, convert_in_scratch, parse_shader(arena, "ND_fractal2d_float octaves=1e9"),
                 HW_ERROR_UNSUPPORTED, "nested too deeply");

    // Each node reads the last twice, which must not double the work.
    hw_shader *last = parse_shader(arena, "ND_constant_float value=0.5");
    for (int i = 0; i < 100; i++) {
        hw_shader *next = feed(arena, parse_shader(arena, "ND_max_float"), "in1", last, "out");
        last = feed(arena, next, "in2", last, "out");
    }
    assert_color(show(arena, last, "out").diffuse_color.value, 0.5, 0.5, 0.5, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_give_the_answers_worked_out_by_hand),
        cmocka_unit_test(noise_follows_its_definition),
        cmocka_unit_test(a_tinted_and_tiled_image_is_not_baked),
        cmocka_unit_test(arithmetic_on_an_image_is_baked_texel_by_texel),
        cmocka_unit_test(patterns_are_baked_over_the_unit_square),
        cmocka_unit_test(what_depends_on_position_takes_its_mean),
        cmocka_unit_test(image_nodes_place_and_read_their_texels),
        cmocka_unit_test(normal_maps_stay_plain_images),
        cmocka_unit_test(surfaces_give_the_nearest_preview_surface),
        cmocka_unit_test(surfaces_mix_field_by_field),
        cmocka_unit_test(omnipbr_reads_its_textures),
        cmocka_unit_test(mdl_presets_become_what_they_call),
        cmocka_unit_test(endless_networks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
