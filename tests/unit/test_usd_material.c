#include "base/output.h"
#include "import/usd/material.h"
#include "material/image.h"
#include "material/material.h"
#include "support.h"
#include "usd/writer.h"

typedef struct fixture {
    hw_arena *arena;
    const char *folder;
    const hw_usd_stage *stage;
    hw_usd_materials *materials;
} fixture;

static hw_bytes tiny_png(hw_arena *arena) {
    return hw_encode_png(arena, (hw_pixels){(uint8_t[]){255, 0, 0, 255}, 1, 1});
}

// A folder with the images wood.png, tile.1001.png and tile.1012.png.
static fixture begin(hw_arena *arena) {
    fixture test = {arena, temporary_folder(arena)};
    static const char *const NAMES[] = {"wood.png", "tile.1001.png", "tile.1012.png"};
    hw_bytes png = tiny_png(arena);
    for (size_t i = 0; i < HW_COUNT_OF(NAMES); i++) {
        hw_write_file(hw_arena_task(arena), hw_path_join(arena, test.folder, NAMES[i]), png.data,
                      png.size);
    }
    return test;
}

// Text in these tests has ' for ".
static char *quoted(hw_arena *arena, const char *text) {
    char *copy = hw_string_copy(arena, text);
    for (char *at = copy; (at = strchr(at, '\''));) {
        *at = '"';
    }
    return copy;
}

static void open_file(fixture *test, const char *path, bool bake) {
    test->stage = hw_usd_open_stage(hw_arena_task(test->arena), test->arena, path, NULL);
    test->materials =
        hw_usd_materials_begin(test->arena, test->arena, test->stage, &(hw_material_options){bake});
}

static void open_text(fixture *test, const char *text, bool bake) {
    text = quoted(test->arena, hw_format(test->arena, "#usda 1.0\n%s", text));
    open_file(test, write_text(test->arena, test->folder, "stage.usda", text), bake);
}

static hw_usd_look look_of(const fixture *test, const char *path) {
    return hw_usd_find_look(test->materials, hw_usd_find_prim(test->stage, path));
}

static void assert_diffuse(const fixture *test, const char *path, double r, double g, double b) {
    const hw_material *material = look_of(test, path).material;
    assert_non_null(material);
    assert_near(hw_distance(material->diffuse_color.value, hw_v3(r, g, b)), 0, 1e-5);
}

static const char *bound_name(const fixture *test, const char *path, const char *purpose) {
    const hw_usd_prim *material =
        hw_usd_bound_material(test->materials, hw_usd_find_prim(test->stage, path), purpose);
    return material ? material->name : "";
}

TASK_TEST(bindings_follow_strength_purpose_and_collections) {
    fixture test = begin(arena);
    open_text(
        &test,
        "def Material 'A' {}\n def Material 'B' {}\n def Material 'C' {}\n"
        "def Xform 'Weak' {\n rel material:binding = </A>\n rel material:binding:physics = </C>\n"
        "  def Mesh 'Heir' {}\n def Mesh 'Own' { rel material:binding = </B> }\n"
        "  def Mesh 'Dangling' { rel material:binding = </Gone> }\n}\n"
        "def Xform 'Strong' {\n rel material:binding = </A> (bindMaterialAs = "
        "'strongerThanDescendants')\n"
        "  def Mesh 'Own' { rel material:binding = </B> }\n}\n"
        "def Xform 'Set' {\n rel material:binding = </A>\n"
        "  rel material:binding:collection:metal = [</Set.collection:outer>, </B>]\n"
        "  rel material:binding:collection:physics:grip = [</Set.collection:inner>, </C>]\n"
        "  rel collection:outer:includes = [</Set/Group>, </Set.collection:inner>]\n"
        "  rel collection:outer:excludes = </Set/Group/Out>\n"
        "  rel collection:inner:includes = </Set/Alone>\n"
        "  token collection:inner:expansionRule = 'explicitOnly'\n"
        "  def Xform 'Group' {\n def Mesh 'In' {}\n def Mesh 'Out' {}\n}\n"
        "  def Xform 'Alone' { def Mesh 'Child' {} }\n}\n def Mesh 'Bare' {}\n",
        true);
    static const char *const EXPECTED[][3] = {
        {"/Weak/Heir", "A", "C"},  {"/Weak/Own", "B", "C"},        {"/Weak/Dangling", "A", "C"},
        {"/Strong/Own", "A", "A"}, {"/Set/Group/In", "B", "B"},    {"/Set/Group/Out", "A", "A"},
        {"/Set/Alone", "B", "C"},  {"/Set/Alone/Child", "A", "A"}, {"/Bare", "", ""},
    };
    for (size_t i = 0; i < HW_COUNT_OF(EXPECTED); i++) {
        assert_string_equal(bound_name(&test, EXPECTED[i][0], "preview"), EXPECTED[i][1]);
        assert_string_equal(bound_name(&test, EXPECTED[i][0], "physics"), EXPECTED[i][2]);
    }
}

static const char TEXTURED[] =
    "def Mesh 'Mesh' { rel material:binding = </M> }\n"
    "def Material 'M' {\n token outputs:surface.connect = </M/Graph.outputs:out>\n"
    " float inputs:rough = 0.25\n float inputs:unset\n token inputs:uv = 'map1'\n asset "
    "inputs:file = @%s@\n"
    " def NodeGraph 'Graph' {\n token outputs:out.connect = </M/Graph/Surface.outputs:surface>\n"
    "  float inputs:rough = 0.75\n float inputs:rough.connect = </M.inputs:rough>\n"
    "  def Shader 'Surface' {\n token info:id = 'UsdPreviewSurface'\n"
    "   float inputs:roughness.connect = </M/Graph.inputs:rough>\n"
    "   float inputs:metallic = 0.5\n float inputs:metallic.connect = </M.inputs:unset>\n"
    "   color3f inputs:diffuseColor = (0, 1, 0)\n"
    "   color3f inputs:diffuseColor.connect = </M/Texture.outputs:rgb>\n}\n}\n"
    " def Shader 'Texture' {\n token info:id = 'UsdUVTexture'\n asset inputs:file.connect = "
    "</M.inputs:file>\n"
    "  token inputs:wrapS = 'mirror'\n float2 inputs:st.connect = </M/Move.outputs:result>\n}\n"
    " def Shader 'Move' {\n token info:id = 'UsdTransform2d'\n float2 inputs:scale = (6, 6)\n"
    "  float2 inputs:in.connect = </M/Reader.outputs:result>\n}\n"
    " def Shader 'Reader' {\n token info:id = 'UsdPrimvarReader_float2'\n"
    "  token inputs:varname.connect = </M.inputs:uv>\n}\n}\n";

static hw_usd_look textured_look(hw_arena *arena, const char *file) {
    fixture test = begin(arena);
    open_text(&test, hw_format(arena, TEXTURED, file), true);
    return look_of(&test, "/Mesh");
}

TASK_TEST(values_come_through_node_graphs_and_interface_inputs) {
    hw_usd_look look = textured_look(arena, "./wood.png");
    assert_string_equal(look.material->name, "/M");
    assert_string_equal(look.uv_primvar, "map1");
    assert_near(look.material->roughness.value, 0.25, 0);
    assert_near(look.material->metallic.value, 0.5, 0);
    const hw_texture *texture = look.material->diffuse_color.texture;
    assert_string_equal(texture->image->name, "wood.png");
    assert_true(texture->srgb && texture->wrap_u == HW_WRAP_MIRROR &&
                texture->wrap_v == HW_WRAP_REPEAT);
    assert_near(texture->uv_transform.m[1][1], 6, 0);
}

TASK_TEST(a_texture_that_cannot_be_read_leaves_the_value) {
    static const char *const FILES[] = {"gone.png", "stage.usda", "gone.<UDIM>.png",
                                        "omniverse://server/a.png"};
    for (size_t i = 0; i < HW_COUNT_OF(FILES); i++) {
        hw_color_input diffuse = textured_look(arena, FILES[i]).material->diffuse_color;
        assert_true(!diffuse.texture && hw_vec3_equal(diffuse.value, hw_v3(0, 1, 0)));
    }
}

TASK_TEST(udim_tiles_are_found) {
    const hw_texture *texture =
        textured_look(arena, "tile.<UDIM>.png").material->diffuse_color.texture;
    assert_true(texture->srgb && texture->image->width == 2 && texture->image->height == 2);
    assert_near(texture->uv_transform.m[0][0], 3, 0);
}

TASK_TEST(textures_are_read_from_a_package) {
    fixture test = begin(arena);
    const char *layer =
        hw_format(arena, "#usda 1.0\n%s", quoted(arena, hw_format(arena, TEXTURED, "maps/in.png")));
    hw_usd_package_file files[] = {{"root.usda", {layer, strlen(layer)}},
                                   {"maps/in.png", tiny_png(arena)}};
    hw_bytes package = hw_usd_pack(arena, files, 2);
    const char *path = hw_path_join(arena, test.folder, "a.usdz");
    hw_write_file(task, path, package.data, package.size);
    open_file(&test, path, true);
    const hw_image *image = look_of(&test, "/Mesh").material->diffuse_color.texture->image;
    assert_string_equal(image->name, "in.png");
    assert_memory_equal(hw_read_pixels(arena, image).rgba, "\xff\0\0\xff", 4);
}

TASK_TEST(instances_share_a_material_unless_their_primvars_differ) {
    fixture test = begin(arena);
    open_text(
        &test,
        "class 'Part' {\n def Mesh 'Mesh' { rel material:binding = </Part/M> }\n"
        " def Material 'M' {\n token outputs:surface.connect = </Part/M/S.outputs:surface>\n"
        "  def Shader 'S' {\n token info:id = 'UsdPreviewSurface'\n"
        "   color3f inputs:diffuseColor.connect = </Part/M/R.outputs:result>\n}\n"
        "  def Shader 'R' {\n token info:id = 'UsdPrimvarReader_float3'\n"
        "   string inputs:varname = 'displayColor'\n float3 inputs:fallback = (0, 0, 1)\n}\n}\n}\n"
        "def 'A' (references = </Part>\n instanceable = true) {}\n"
        "def 'B' (references = </Part>\n instanceable = true) {}\n"
        "def 'C' (references = </Part>\n instanceable = true) { color3f primvars:displayColor = "
        "(1, 0, 0) }\n"
        "def 'D' (references = </Part>) {\n def Cube 'Cube' { rel material:binding = </D/M> }\n"
        " color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] (interpolation = 'uniform')\n"
        " int[] primvars:displayColor:indices = [0, 1, 1, 1]\n}\n",
        true);
    assert_ptr_equal(look_of(&test, "/A/Mesh").material, look_of(&test, "/B/Mesh").material);
    assert_diffuse(&test, "/B/Mesh", 0, 0, 1);
    assert_diffuse(&test, "/C/Mesh", 1, 0, 0);
    assert_diffuse(&test, "/D/Mesh", 1, 1, 1);
    assert_true(look_of(&test, "/D/Mesh").tinted && !look_of(&test, "/C/Mesh").tinted);
    assert_diffuse(&test, "/D/Cube", 0.25, 0.75, 0);
}

TASK_TEST(display_colour_is_the_fallback) {
    fixture test = begin(arena);
    open_text(
        &test,
        "def Xform 'Red' {\n color3f[] primvars:displayColor = [(1, 0, 0)]\n def Mesh 'Heir' {}\n"
        " def Mesh 'Faint' { float[] primvars:displayOpacity = [0.5] }\n"
        " def Mesh 'Varied' { color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] "
        "(interpolation = 'vertex') }\n"
        " def Mesh 'Unknown' { rel material:binding = </Odd> }\n"
        " def Mesh 'Looped' { rel material:binding = </Loop> }\n}\n def Mesh 'Bare' {}\n"
        "def Material 'Odd' {\n token outputs:ri:surface.connect = </Odd/S.outputs:out>\n"
        " def Shader 'S' { token info:id = 'PxrMystery' }\n}\n"
        "def Material 'Loop' { token outputs:surface.connect = </Loop.outputs:surface> }\n",
        true);
    assert_diffuse(&test, "/Red/Heir", 1, 0, 0);
    assert_near(look_of(&test, "/Red/Faint").material->opacity.value, 0.5, 0);
    assert_ptr_equal(look_of(&test, "/Red/Unknown").material, look_of(&test, "/Red/Heir").material);
    assert_diffuse(&test, "/Red/Looped", 1, 0, 0);
    assert_null(look_of(&test, "/Red/Varied").material);
    assert_null(look_of(&test, "/Bare").material);
}

TASK_TEST(mdl_is_read_unless_baking_is_off) {
    static const char STAGE[] =
        "def Mesh 'Omni' { rel material:binding = </A> }\n def Mesh 'Preset' { rel "
        "material:binding = </B> }\n"
        "def Material 'A' {\n token outputs:mdl:surface.connect = </A/S.outputs:out>\n def Shader "
        "'S' {\n"
        " asset info:mdl:sourceAsset = @OmniPBR.mdl@\n token info:mdl:sourceAsset:subIdentifier = "
        "'OmniPBR'\n"
        " color3f inputs:diffuse_color_constant = (0, 0, 1)\n asset inputs:diffuse_texture = @@\n"
        " color3f inputs:diffuse_tint.connect = </A/S.outputs:out>\n}\n}\n"
        "def Material 'B' {\n token outputs:mdl:surface.connect = </B/S.outputs:out>\n"
        " def Shader 'S' { asset info:mdl:sourceAsset = @./Oak.mdl@ }\n}\n";
    fixture test = begin(arena);
    write_text(arena, test.folder, "Oak.mdl",
               "\xef\xbb\xbf"
               "export material Oak(*) = OmniPBR(diffuse_texture: texture_2d(\"./wood.png\"));");
    open_text(&test, STAGE, true);
    assert_diffuse(&test, "/Omni", 0, 0, 1);
    assert_string_equal(look_of(&test, "/Preset").material->diffuse_color.texture->image->name,
                        "wood.png");
    open_text(&test, STAGE, false);
    assert_null(look_of(&test, "/Omni").material);
}

static const char MATERIALX[] =
    "<materialx version='1.38' colorspace='srgb_texture' fileprefix='./'>\n"
    "<nodedef name='ND_dim' node='dim'><input name='in' type='color3' value='1,1,1'/>\n"
    " <input name='by' type='float' value='0.5'/><output name='out' type='color3'/></nodedef>\n"
    "<nodegraph name='NG_dim' nodedef='ND_dim'><multiply name='m' type='color3'>\n"
    " <input name='in1' type='color3' interfacename='in'/><input name='in2' type='float' "
    "interfacename='by'/>\n"
    " </multiply><output name='out' type='color3' nodename='m'/></nodegraph>\n"
    "<nodegraph name='G'><input name='tint' type='color3' value='1, 0.5, 0'/>\n"
    " <dim name='once' type='color3'><input name='in' type='color3' interfacename='tint'/></dim>\n"
    " <dim name='twice' type='color3'><input name='in' type='color3' nodename='once'/></dim>\n"
    " <image name='i' type='color3'><input name='file' type='filename' value='wood.png'/></image>\n"
    " <output name='dimmed' type='color3' nodename='twice'/><output name='wood' type='color3' "
    "nodename='i'/>\n"
    "</nodegraph>\n"
    "<standard_surface name='S' type='surfaceshader'>\n"
    " <input name='base_color' type='color3' nodegraph='G' output='dimmed'/>\n"
    " <input name='metalness' type='float' nodegraph='G' output='wood' channels='g'/>\n"
    " <input name='coat' type='float' value='thick'/><input name='base' type='float' "
    "nodename='gone'/>\n"
    " <input name='specular_roughness' type='float' value='0.9'/></standard_surface>\n"
    "<surfacematerial name='Dim' type='material'><input name='surfaceshader' type='surfaceshader' "
    "nodename='S'/>\n"
    "</surfacematerial><surfacematerial name='no surface' type='material'/></materialx>\n";

TASK_TEST(a_materialx_file_composes_as_a_layer) {
    fixture test = begin(arena);
    write_text(arena, test.folder, "looks.mtlx", MATERIALX);
    open_text(&test,
              "def 'All' (references = @looks.mtlx@</MaterialX>) {}\n"
              "def 'One' (references = @looks.mtlx@</MaterialX/Materials/Dim>) {\n"
              " float inputs:specular_roughness = 0.125\n float inputs:emission = 2\n}\n"
              "def Mesh 'A' { rel material:binding = </All/Materials/Dim> }\n"
              "def Mesh 'B' { rel material:binding = </One> }\n",
              true);
    assert_diffuse(&test, "/A", 0.25, 0.214041 / 4, 0);
    const hw_material *material = look_of(&test, "/A").material;
    assert_near(material->roughness.value, 0.9, 1e-6);
    assert_true(material->metallic.texture->channel == HW_CHANNEL_G &&
                material->metallic.texture->srgb);
    material = look_of(&test, "/B").material;
    assert_near(material->roughness.value, 0.125, 0);
    assert_near(material->emissive_color.value.z, 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bindings_follow_strength_purpose_and_collections),
        cmocka_unit_test(values_come_through_node_graphs_and_interface_inputs),
        cmocka_unit_test(a_texture_that_cannot_be_read_leaves_the_value),
        cmocka_unit_test(udim_tiles_are_found),
        cmocka_unit_test(textures_are_read_from_a_package),
        cmocka_unit_test(instances_share_a_material_unless_their_primvars_differ),
        cmocka_unit_test(display_colour_is_the_fallback),
        cmocka_unit_test(mdl_is_read_unless_baking_is_off),
        cmocka_unit_test(a_materialx_file_composes_as_a_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
