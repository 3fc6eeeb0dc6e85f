// Layers and composition, against answers worked out from the specification.
#include "base/output.h"
#include "hullwright/options.h"
#include "support.h"
#include "usd/writer.h"

#define LAYERS SOURCE_DIR "/tests/data/layers/"

typedef struct fixture {
    hw_arena *arena;
    const char *folder, *root;
    hw_stage_options options;
    const hw_usd_stage *stage;
} fixture;

static fixture begin(hw_arena *arena) {
    return (fixture){arena, temporary_folder(arena)};
}

static const char *add_layer(fixture *f, const char *name, const char *body) {
    const char *path = hw_path_join(f->arena, f->folder, name);
    const char *text = hw_format(f->arena, "#usda 1.0\n%s", body);
    hw_write_file(hw_arena_task(f->arena), path, text, strlen(text));
    return path;
}

static void open_root(hw_task *task, void *user) {
    fixture *f = user;
    f->stage = hw_usd_open_stage(task, f->arena, f->root, &f->options);
}

static void open_text(fixture *f, const char *body) {
    f->root = add_layer(f, "root.usda", body);
    open_root(hw_arena_task(f->arena), f);
}

static const hw_usd_prim *prim_at(const fixture *f, const char *path) {
    const hw_usd_prim *prim = hw_usd_find_prim(f->stage, path);
    assert_non_null(prim);
    return prim;
}

// Takes "/Prim.attribute". Returns -1 if it has no value.
static double real_at(const fixture *f, const char *path) {
    double number = -1;
    hw_usd_get_real(hw_arena_task(f->arena), prim_at(f, path), strchr(path, '.') + 1, &number);
    return number;
}

static const char *joined(hw_arena *arena, hw_string_list list) {
    hw_text text = {.arena = arena};
    for (size_t i = 0; i < list.count; i++) {
        hw_append_format(&text, "%s%s", i ? " " : "", list.items[i]);
    }
    return hw_text_string(&text);
}

static const char *targets_at(const fixture *f, const char *path) {
    return joined(f->arena, hw_usd_get_targets(f->arena, prim_at(f, path), strchr(path, '.') + 1));
}

static const char *traversal(const fixture *f) {
    HW_ARRAY(const char *) paths = {0};
    const hw_usd_prim *root = hw_usd_root(f->stage);
    for (const hw_usd_prim *prim = root; (prim = hw_usd_next(prim, root));) {
        HW_PUSH(f->arena, &paths, hw_usd_prim_path(f->arena, prim));
    }
    return joined(f->arena, (hw_string_list){paths.items, paths.count});
}

static void read_everything(hw_task *task, void *user) {
    fixture *f = user;
    open_root(task, f);
    const hw_usd_prim *root = hw_usd_root(f->stage);
    for (const hw_usd_prim *prim = root; prim; prim = hw_usd_next(prim, root)) {
        hw_usd_properties properties = hw_usd_list_properties(f->arena, prim);
        for (size_t i = 0; i < properties.count; i++) {
            hw_usd_get(f->arena, prim, properties.items[i].name);
            hw_usd_get_targets(f->arena, prim, properties.items[i].name);
        }
    }
}

// Returns the flattened text, or NULL on an error. `warnings` may be NULL.
static const char *flatten(const fixture *f, const char **warnings) {
    hw_context *context = hw_context_create(NULL);
    const char *output = hw_path_join(f->arena, f->folder, "flat.usda");
    hw_status status = hw_usd_flatten(context, f->root, output, NULL);
    hw_text text = {.arena = f->arena};
    for (size_t i = 0; warnings && i < hw_warning_count(context); i++) {
        hw_append_format(&text, "%s\n", hw_warning_at(context, i));
    }
    if (warnings) {
        *warnings = hw_text_string(&text);
    }
    hw_context_destroy(context);
    assert_true(status != HW_ERROR_INTERNAL && status != HW_ERROR_MEMORY);
    return status == HW_OK ? hw_read_file(f->arena, output).data : NULL;
}

TASK_TEST(arcs_have_their_order_of_strength) {
    fixture f = begin(arena);
    add_layer(&f, "sub.usda", "over 'P' (append apiSchemas = ['sublayer']) {}");
    add_layer(
        &f, "asset.usda",
        "(defaultPrim = 'R')\n"
        "def 'R' (append apiSchemas = ['reference']; specializes = </S>; inherits = </C>) {}\n"
        "def 'L' (append apiSchemas = ['payload']) {}\n"
        "class 'S' (append apiSchemas = ['specialize']) {}");
    open_text(&f, "(subLayers = [@sub.usda@])\n"
                  "class 'I' (append apiSchemas = ['inherit']) {}\n"
                  "class 'C' (append apiSchemas = ['implied']) {}\n"
                  "class 'S' (append apiSchemas = ['implied_specialize']) {}\n"
                  "def 'P' (append apiSchemas = ['local']; payload = @asset.usda@</L>\n"
                  "    references = @asset.usda@; inherits = </I>\n"
                  "    variantSets = 'v'; variants = {string v = 'a'}) {\n"
                  "  variantSet 'v' = {'a' (append apiSchemas = ['variant']) {}}\n}");
    assert_string_equal(joined(arena, hw_usd_api_schemas(prim_at(&f, "/P"))),
                        "specialize implied_specialize payload reference variant implied inherit "
                        "sublayer local");
    assert_true(hw_usd_has_api(prim_at(&f, "/P"), "local"));
    assert_false(hw_usd_has_api(prim_at(&f, "/P"), "loc"));
    assert_int_equal(hw_usd_layer_files(f.stage).count, 3);
}

TASK_TEST(lists_are_edited_and_children_ordered) {
    fixture f = begin(arena);
    add_layer(&f, "weak.usda",
              "def 'P' {rel r = [</a>, </b>, </c>, </d>]\n def 'x' {} def 'y' {} def 'off' {def "
              "'z' {}}}");
    open_text(&f,
              "(subLayers = [@weak.usda@])\nclass 'C' {def 'c' {}} over 'O' {def 'o' {}}\n"
              "over 'P' {delete rel r = </b>; prepend rel r = </d>; append rel r = </a>\n"
              "  add rel r = [</c>, <x.size>]; reorder rel r = [</a>, </d>]\n"
              "  reorder nameChildren = ['w', 'x']; def 'w' {} over 'off' (active = false) {}}");
    assert_string_equal(targets_at(&f, "/P.r"), "/a /d /c /P/x.size");
    assert_string_equal(traversal(&f), "/P /P/w /P/x /P/y");
    assert_null(hw_usd_find_prim(f.stage, "/P/off/z"));
    assert_int_equal(prim_at(&f, "/O/o")->parent->specifier, HW_USD_OVER);
}

TASK_TEST(instances_share_data_and_keep_their_own_targets) {
    fixture f = begin(arena);
    open_text(
        &f,
        "class 'Wheel' {def 'rim' {float r = 1; rel hub = </Wheel/rim>}}\n"
        "class 'Car' {def 'w' (instanceable = true; references = </Wheel>) {}}\n"
        "def 'A' (instanceable = true; references = </Car>) {}\n"
        "def 'B' (instanceable = true; references = </Car>) {over 'w' {over 'rim' {float r = 2}}}\n"
        "def 'C' (references = </Wheel>) {}\n"
        "def 'D' (references = </Wheel>) {over 'rim' {float r = 3}}");
    assert_string_equal(targets_at(&f, "/B/w/rim.hub"), "/B/w/rim");
    assert_near(real_at(&f, "/B/w/rim.r"), 1, 0);
    const hw_usd_prim *rim = prim_at(&f, "/B/w/rim");
    assert_true(rim->in_instance && rim->parent->is_instance && rim->index > rim->parent->index);
    assert_ptr_equal(hw_usd_data_id(rim), hw_usd_data_id(prim_at(&f, "/A/w/rim")));
    assert_ptr_equal(hw_usd_data_id(rim), hw_usd_data_id(prim_at(&f, "/C/rim")));
    assert_ptr_not_equal(hw_usd_data_id(rim), hw_usd_data_id(prim_at(&f, "/D/rim")));
}

TASK_TEST(values_resolve_with_blocks_and_offsets) {
    fixture f = begin(arena);
    add_layer(&f, "asset.usda",
              "(timeCodesPerSecond = 48)\ndef 'A' {timecode t = 4; float blocked = 1\n"
              "  float moving.timeSamples = {9: 2, 3: 7}; string word = 'w'; int[] edited = [5]}");
    open_text(&f, "def 'P' (references = @asset.usda@</A> (offset = 10; scale = 3)) {\n"
                  "  float blocked = None; int[] edited = edit [append 1]\n"
                  "  quath q = (1, 2, 3, 4); half3[] points = [(1, 2, 0.1)]}");
    assert_near(real_at(&f, "/P.t"), 10 + 3 * 4 / 2.0, 0);
    assert_near(real_at(&f, "/P.blocked"), -1, 0);
    assert_near(real_at(&f, "/P.moving"), 7, 0);
    assert_near(real_at(&f, "/P.word"), -1, 0);
    const hw_usd_prim *prim = prim_at(&f, "/P");
    hw_quat q;
    assert_true(hw_usd_get_quat(task, prim, "q", &q) && q.w == 1 && q.z == 4);
    assert_near(hw_usd_get_reals(arena, prim, "points", 3).items[2], 0.0999755859375, 0);
    assert_int_equal(hw_usd_get_floats(arena, prim, "points", 2).count, 0);
    assert_int_equal(hw_usd_get_ints(arena, prim, "edited").items[0], 5);
    assert_string_equal(hw_usd_get_string(arena, prim, "absent", "fallback"), "fallback");
}

TASK_TEST(variants_are_selected_from_anywhere) {
    fixture f = begin(arena);
    add_layer(
        &f, "asset.usda",
        "def 'A' (variantSets = ['size']; variants = {string size = 'small'}) {\n"
        "  variantSet 'size' = {'small' {def 'c' {int n = 1}} 'large' {def 'c' {int n = 2}}}}");
    open_text(&f,
              "(expressionVariables = {string SIZE = 'large'})\n"
              "def 'P' (references = @asset.usda@</A>) {}\n"
              "def 'Q' (references = @asset.usda@</A>; variants = {string size = '`${SIZE}`'}) {}\n"
              "def 'R' (references = @asset.usda@</A/c>) {}");
    assert_true(real_at(&f, "/P/c.n") == 1 && real_at(&f, "/Q/c.n") == 2 &&
                real_at(&f, "/R.n") == 1);
    f.options.variant = (hw_string_list){(const char *[]){"/P:size=large", "/Q:size="}, 2};
    open_root(task, &f);
    assert_near(real_at(&f, "/P/c.n"), 2, 0);
    assert_null(hw_usd_find_prim(f.stage, "/Q/c"));
    static const char *const MISTAKES[][2] = {{"/P:size=huge", "the choices are small, large"},
                                              {"/Z:size=large", "no prim there"},
                                              {"size=large", "/Prim:set=choice"}};
    for (size_t i = 0; i < HW_COUNT_OF(MISTAKES); i++) {
        f.options.variant = (hw_string_list){MISTAKES[i], 1};
        assert_fails(task, open_root, &f, HW_ERROR_ARGUMENT, MISTAKES[i][1]);
    }
}

TASK_TEST(asset_paths_resolve_from_their_own_layer) {
    fixture f = begin(arena);
    const char *texture = add_layer(&f, "parts/maps/a.1002.png", "");
    add_layer(&f, "parts/Wheel Set.usda",
              "def 'W' {asset a = @./maps/a.1002.png@; asset tiles = @maps/a.<UDIM>.png@\n"
              "  asset gone = @../gone.png@}");
    add_layer(&f, "broken.usda", "def 'B' {");
    f.options.asset_map = (hw_string_list){
        (const char *[]){"omniverse://=/nowhere",
                         hw_format(arena, "omniverse://host/Lib=%s/parts", f.folder)},
        2};
    open_text(&f,
              "def 'Windows' (references = @.\\PARTS\\wheel set.usda@</W>) {}\n"
              "def 'Mapped' (references = @omniverse://host/Lib/Wheel Set.usda@</W>) {}\n"
              "def 'Lost' (references = [@https://host/a.usd@, @broken.usda@, @look.mtlx@]) {}");
    assert_string_equal(hw_usd_get_asset(arena, prim_at(&f, "/Windows"), "a").path, texture);
    assert_true(hw_usd_get_asset(arena, prim_at(&f, "/Mapped"), "tiles").found);
    hw_usd_asset gone = hw_usd_get_asset(arena, prim_at(&f, "/Mapped"), "gone");
    assert_false(gone.found);
    assert_string_equal(gone.path, hw_path_join(arena, f.folder, "gone.png"));
    hw_string_list missing = hw_usd_missing_layers(f.stage);
    assert_int_equal(missing.count, 2);
    assert_true(hw_starts_with(missing.items[0], "@https://host/a.usd@"));
    f.options.asset_map = (hw_string_list){(const char *[]){"folder"}, 1};
    assert_fails(task, open_root, &f, HW_ERROR_ARGUMENT, "PREFIX=DIR");
}

TASK_TEST(layers_list_what_they_name_in_every_variant) {
    fixture f = begin(arena);
    const char *a = add_layer(&f, "a.usda", ""), *b = add_layer(&f, "b.usda", "");
    f.root = add_layer(&f, "root.usda",
                       "(subLayers = [@a.usda@, @gone.usda@])\n"
                       "def 'P' (clips = {dictionary d = {asset[] assetPaths = [@./a.usda@]}}) {\n"
                       "  variantSet 'v' = {'x' {def 'c' (payload = @b.usda@) {}}}}");
    hw_context *context = hw_context_create(NULL);
    hw_string_list *files;
    assert_int_equal(hw_usd_list_layers(context, f.root, NULL, &files), HW_OK);
    assert_string_equal(joined(arena, *files), hw_format(arena, "%s %s", a, b));
    hw_free(files);
    hw_context_destroy(context);
}

TASK_TEST(errors_of_composition_leave_the_rest) {
    fixture f = begin(arena);
    open_text(
        &f,
        "(subLayers = [@root.usda@]; relocates = {</A>: </Z>, </A/x>: </A/y>, </A/w>: </A/y>})\n"
        "def 'A' (references = [</B>, </Absent>, @root.usda@ (scale = 0)]) {int a = 1}\n"
        "def 'B' (inherits = </A>) {int b = 2}");
    assert_true(real_at(&f, "/A.b") == 2 && real_at(&f, "/B.a") == 1);
    const char *warnings;
    assert_non_null(flatten(&f, &warnings));
    static const char *const EXPECTED[] = {"sublayer @root.usda@ makes a cycle",
                                           "</A> makes a cycle",
                                           "</Absent> leads to no prim",
                                           "no defaultPrim",
                                           "scale = 0) is not valid",
                                           "the same target",
                                           "only a prim beneath another"};
    for (size_t i = 0; i < HW_COUNT_OF(EXPECTED); i++) {
        assert_non_null(strstr(warnings, EXPECTED[i]));
    }
}

TASK_TEST(bad_text_names_its_line) {
    static const char *const CASES[][2] = {
        {"def 'A' {\nfloat x = 1\n", ":4: expected a prim, a property or '}', found the end"},
        {"def 'A' {}\ndef 'A' {}", ":3: /A is given twice"},
        {"def 'a b' {}", ":2: 'a b' is not a valid prim name"},
        {"def 'A' {\nfloat3 x = (1, 2)}", ":3: expected ','"},
        {"def 'A' {\nint[] x = [1,\n3000000000]}", ":4: this number is out of range"},
        {"def 'A' {\nfloat x = 1,5}", ":3: expected a prim"},
        {"def 'A' {\nint[] x = [1, 2\n}", ":3: this bracket never closes"},
        {"def 'A' {\nstring x = 'a\n}", ":3: this string never ends"},
        {"def 'A' {\nrel x = </a b>}", ":3: this path is not valid"},
        {"def 'A' {int x\nfloat x}", "/A.x is declared with two types"},
        {"def 'A' {\nprepend int x = 1}", ":3: only relationships and connections"},
        {"/* open", ":2: this comment never ends"},
    };
    fixture f = begin(arena);
    for (size_t i = 0; i < HW_COUNT_OF(CASES); i++) {
        f.root = add_layer(&f, "bad.usda", CASES[i][0]);
        assert_fails(task, read_everything, &f, HW_ERROR_INPUT, CASES[i][1]);
    }
    f.root = write_text(arena, f.folder, "lfs.usd", "version https://git-lfs.github.com/spec/v1\n");
    assert_fails(task, open_root, &f, HW_ERROR_IO, "git lfs pull");
    hw_text deep = {.arena = arena};
    for (int i = 0; i < 100000; i++) {
        hw_append(&deep, "def 'a' {");
    }
    f.root = add_layer(&f, "deep.usda", hw_text_string(&deep));
    assert_fails(task, open_root, &f, HW_ERROR_LIMIT, "nesting");
}

// Classes /L0 to /L<levels>, each with `width` children that refer to the next.
static const char *multiplying_references(hw_arena *arena, int levels, int width) {
    hw_text text = {.arena = arena};
    for (int level = 0; level <= levels; level++) {
        hw_append_format(&text, "class 'L%d' {", level);
        for (int i = 0; level < levels && i < width; i++) {
            hw_append_format(&text, "def 'c%d' (references = </L%d>) {}\n", i, level + 1);
        }
        hw_append(&text, "}\n");
    }
    return hw_text_string(&text);
}

TASK_TEST(references_that_multiply_are_refused_before_they_are_built) {
    fixture f = begin(arena);
    f.root = add_layer(&f, "many.usda", multiplying_references(arena, 9, 10));
    assert_fails(task, open_root, &f, HW_ERROR_LIMIT, "max_prims");
}

// The copies differ by an override, a variant, the variant option and a relocate.
TASK_TEST(copies_that_differ_are_counted_exactly) {
    enum { CLASSES = 111111 + 11111 + 1111 + 111 + 11 + 1, PART = 1 + 1111, COPY = 1 + PART };
    enum { PRIMS = CLASSES + 2 * COPY + 4 * 2 - 1 };
    fixture f = begin(arena);
    f.options.variant = (hw_string_list){(const char *[]){"/ByOption/Part:v=none"}, 1};
    const char *copies =
        "class 'Copy' { def 'Part' (variantSets = 'v'\n variants = {string v = 'all'}) {\n"
        "    variantSet 'v' = { 'all' { def 'x' (references = </L2>) {} } 'none' {} } } }\n"
        "def 'Whole' (references = </Copy>) {}\n"
        "def 'Off' (references = </Copy>) { over 'Part' (active = false) {} }\n"
        "def 'ByVariant' (references = </Copy>) { over 'Part' (variants = {string v = 'none'}) {} }"
        "def 'ByOption' (references = </Copy>) {}\n"
        "def 'Removed' (references = </Copy>) {}\n";
    const char *text = hw_format(arena, "(relocates = {</Removed/Part>: <>})\n%s%s",
                                 multiplying_references(arena, 5, 10), copies);
    hw_limits *limits = &((hw_config *)hw_task_config(task))->limits;
    limits->max_prims = PRIMS;
    open_text(&f, text);
    assert_int_equal(hw_usd_prim_count(f.stage), PRIMS + 1);
    limits->max_prims--;
    assert_fails(task, open_root, &f, HW_ERROR_LIMIT, "max_prims");
}

TASK_TEST(text_and_crate_say_the_same) {
    fixture f = begin(arena);
    f.root = LAYERS "everything.usda";
    const char *text = flatten(&f, NULL);
    f.root = LAYERS "everything.usdc";
    assert_non_null(text);
    assert_string_equal(flatten(&f, NULL), text);
    open_root(task, &f);
    assert_string_equal(targets_at(&f, "/World/Robot/limb.tool"), "/World/Robot/hand");
    assert_null(hw_usd_find_prim(f.stage, "/World/Robot/arm"));
    assert_int_equal(hw_usd_get_ints(arena, prim_at(&f, "/World/Values"), "steps").items[6],
                     -70000);
}

TASK_TEST(damaged_layers_fail_cleanly) {
    enum { TRIALS = 400 };
    hw_bytes text = hw_read_file(arena, LAYERS "everything.usda");
    hw_bytes crate = hw_read_file(arena, LAYERS "everything.usdc");
    hw_bytes sources[] = {text, crate,
                          hw_usd_pack(arena, &(hw_usd_package_file){"a.usdc", crate}, 1)};
    fixture f = begin(arena);
    f.root = hw_path_join(arena, f.folder, "damaged.usd");
    size_t refused = 0;
    for (uint64_t trial = 0; trial < TRIALS * HW_COUNT_OF(sources); trial++) {
        hw_bytes source = sources[trial / TRIALS];
        f.arena = hw_child_arena(arena);
        char *bytes = hw_copy(f.arena, source.data, source.size, 1);
        uint64_t noise = hw_hash_integer(trial + 1);
        size_t place = noise % source.size;
        bytes[place] = (char)(noise >> 40);
        hw_write_file(task, f.root, bytes, trial % 8 ? source.size : place);
        refused += !flatten(&f, NULL);
        hw_scratch_end(f.arena);
    }
    assert_in_range(refused, TRIALS / 2, 3 * TRIALS - TRIALS / 2);
}

TASK_TEST(what_is_written_reads_back) {
    static const char AWKWARD[] = "\"quotes\" \\ \n\t\x01 }) # \xc3\xa9";
    fixture f = begin(arena);
    hw_usd_writer writer = hw_usd_begin_layer(arena);
    hw_usd_write_metadata(&writer, "upAxis", hw_usd_text_value(arena, "token", "Z"));
    hw_usd_begin_prim(&writer, HW_USD_DEF, "Mesh", hw_usd_identifier(arena, "3 legs"));
    hw_usd_write_attribute(&writer, hw_usd_property_name(arena, ":a b::9:"), HW_USD_CUSTOM,
                           hw_usd_text_value(arena, "string", AWKWARD));
    hw_usd_write_attribute(&writer, "map", 0, hw_usd_text_value(arena, "asset", "maps/a@@@b@"));
    hw_usd_write_attribute(&writer, "v", 0,
                           hw_usd_vec3_value(arena, "double3", hw_v3(0.1, -0.0, 1e300)));
    hw_usd_write_metadata(&writer, "interpolation", hw_usd_text_value(arena, "token", "constant"));
    hw_usd_end_prim(&writer);
    hw_usd_package_file files[] = {{"model.usda", hw_usd_end_layer(&writer)},
                                   {"maps/a@@@b@", {"pixels", 6}}};
    hw_bytes package = hw_usd_pack(arena, files, 2);
    assert_int_equal(
        ((const char *)memmem(package.data, package.size, "pixels", 6) - package.data) % 64, 0);
    f.root = hw_path_join(arena, f.folder, "model.usdz");
    hw_write_file(task, f.root, package.data, package.size);
    open_root(task, &f);
    const hw_usd_prim *prim = prim_at(&f, "/_3_legs");
    assert_string_equal(hw_usd_get_string(arena, prim, "_a_b:_9_", ""), AWKWARD);
    hw_vec3 v;
    assert_true(hw_usd_get_vec3(task, prim, "v", &v) && v.x == 0.1 && v.z == 1e300);
    assert_string_equal(hw_usd_string_of(hw_usd_metadata(arena, prim, "v", "interpolation")),
                        "constant");
    assert_string_equal(hw_usd_string_of(hw_usd_metadata(arena, prim->parent, NULL, "upAxis")),
                        "Z");
    hw_usd_asset map = hw_usd_get_asset(arena, prim, "map");
    assert_true(map.found && hw_usd_asset_exists(task, map.path));
    assert_string_equal(hw_usd_read_asset(arena, map.path).data, "pixels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arcs_have_their_order_of_strength),
        cmocka_unit_test(lists_are_edited_and_children_ordered),
        cmocka_unit_test(instances_share_data_and_keep_their_own_targets),
        cmocka_unit_test(values_resolve_with_blocks_and_offsets),
        cmocka_unit_test(variants_are_selected_from_anywhere),
        cmocka_unit_test(asset_paths_resolve_from_their_own_layer),
        cmocka_unit_test(layers_list_what_they_name_in_every_variant),
        cmocka_unit_test(errors_of_composition_leave_the_rest),
        cmocka_unit_test(bad_text_names_its_line),
        cmocka_unit_test(references_that_multiply_are_refused_before_they_are_built),
        cmocka_unit_test(copies_that_differ_are_counted_exactly),
        cmocka_unit_test(text_and_crate_say_the_same),
        cmocka_unit_test(damaged_layers_fail_cleanly),
        cmocka_unit_test(what_is_written_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
