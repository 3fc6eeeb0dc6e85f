#include "mesh_files.h"

#define FEATURES MESH_FIXTURES "features.gltf"

enum { PAINTED, FIRST_INSTANCE, SECOND_INSTANCE, MORPHED, SKINNED, PART_COUNT };

static hw_vec3 placed(const hw_mesh_part *part, size_t vertex) {
    return hw_affine_apply(part->transform, part->mesh->vertices[vertex]);
}

// A copy of a fixture in which the first `from` is `to`.
static const char *edited(hw_arena *arena, const char *path, const char *from, const char *to) {
    hw_bytes bytes = hw_read_file(arena, path);
    const char *at = memmem(bytes.data, bytes.size, from, strlen(from));
    assert_non_null(at);
    hw_text text = {.arena = arena};
    hw_append_bytes(&text, bytes.data, (size_t)(at - bytes.data));
    hw_append(&text, to);
    at += strlen(from);
    hw_append_bytes(&text, at, (size_t)(bytes.data + bytes.size - at));
    return write_mesh_bytes(arena, hw_path_name(path), (hw_bytes){text.items, text.count});
}

TASK_TEST(nodes_place_shared_meshes) {
    hw_mesh_file file = hw_read_mesh_file(task, arena, FEATURES);
    assert_int_equal(file.part_count, PART_COUNT);
    assert_int_equal(file.up, HW_FILE_UP_Y);
    assert_string_equal(file.parts[PAINTED].name, "painted");
    assert_point(placed(&file.parts[PAINTED], 3), -1, 5, 2);
    assert_point(placed(&file.parts[FIRST_INSTANCE], 3), 1, 1, 0);
    assert_point(placed(&file.parts[SECOND_INSTANCE], 3), 4, -1, 0);
    assert_ptr_equal(file.parts[PAINTED].mesh, file.parts[SECOND_INSTANCE].mesh);
    assert_int_equal(hw_read_mesh(task, arena, FEATURES).triangle_count, 2 * PART_COUNT);
}

TASK_TEST(morphs_and_skins_take_their_rest_pose) {
    const hw_mesh_part *parts = hw_read_mesh_file(task, arena, FEATURES).parts;
    assert_point(placed(&parts[MORPHED], 2), 0, 1, 0);
    assert_point(placed(&parts[MORPHED], 3), 1, 1, 0.5);
    assert_point(placed(&parts[SKINNED], 1), 1, 0, 0);
    assert_point(placed(&parts[SKINNED], 2), 0, 1, 2);
    assert_point(placed(&parts[SKINNED], 3), 1, 1, 4);
}

TASK_TEST(strips_and_fans_face_forwards) {
    const hw_triangle strip[] = {{{0, 1, 2}}, {{1, 3, 2}}}, fan[] = {{{1, 2, 0}}, {{2, 3, 0}}};
    assert_memory_equal(hw_read_mesh_file(task, arena, FEATURES).parts[MORPHED].mesh->triangles,
                        strip, sizeof strip);
    const char *path = edited(arena, FEATURES, "\"mode\": 5", "\"mode\": 6");
    assert_memory_equal(hw_read_mesh_file(task, arena, path).parts[MORPHED].mesh->triangles, fan,
                        sizeof fan);
    path = edited(arena, FEATURES, "\"mode\": 5", "\"mode\": 1");
    assert_int_equal(hw_read_mesh_file(task, arena, path).part_count, MORPHED);
    assert_true(was_warned(task, "lines"));
}

TASK_TEST(materials_are_read) {
    const hw_mesh_part *parts = hw_read_mesh_file(task, arena, FEATURES).parts;
    const hw_material *tiles = parts[PAINTED].material, *glossy = parts[MORPHED].material;
    const hw_texture *color = tiles->diffuse_color.texture;
    assert_point(color->scale, 1, 0.5, 0.25);
    assert_true(color->srgb && color->wrap_u == HW_WRAP_CLAMP && color->wrap_v == HW_WRAP_MIRROR);
    assert_true(tiles->opacity.texture->channel == HW_CHANNEL_A &&
                tiles->opacity_threshold == 0.25);
    assert_true(tiles->metallic.texture->channel == HW_CHANNEL_B &&
                tiles->metallic.texture->scale.x == 0.5);
    assert_true(tiles->roughness.texture->channel == HW_CHANNEL_G && !tiles->normal->srgb);
    assert_point(tiles->normal->bias, -0.5, -0.5, -1);
    assert_near(tiles->occlusion.texture->bias.x, 0.25, 0);
    assert_point(tiles->emissive_color.value, 4, 0, 0);
    assert_true(was_warned(task, "emissiveTexture uses a second set"));
    assert_true(tiles->ior == 1.25 && tiles->clearcoat == 0.5);
    assert_true(glossy->opacity.value == 0.5 && glossy->roughness.value == 0.25 &&
                glossy->metallic.value == 0);

    // The file's (1, 0.2), scaled to (2, 0.6), turned to (0.6, -2) and moved, is (0.85, -1.5).
    const float *uv = parts[PAINTED].attributes->uvs.values + 6;
    const double(*m)[3] = color->uv_transform.m;
    assert_near(m[0][0] * uv[0] + m[0][1] * uv[1] + m[0][2], 0.85, 1e-6);
    assert_near(m[1][0] * uv[0] + m[1][1] * uv[1] + m[1][2], 1 - -1.5, 1e-6);
}

TASK_TEST(meshopt_streams_are_decoded) {
    const hw_mesh_part *part =
        hw_read_mesh_file(task, arena, MESH_FIXTURES "grid_meshopt.glb").parts;
    assert_near(hw_mesh_area(part->mesh), 17 * 17, 1e-3);
    assert_int_equal(part->mesh->vertex_count, 18 * 18);
    for (int k = 0; k < 18 * 18; k++) {
        int x = k % 18, y = k / 18;
        assert_true(hw_vec3_equal(part->mesh->vertices[k], hw_v3(x, y, 1 + (k * k % 7) * 0x1p-17)));
        const float *uv = part->attributes->uvs.values + 2 * k;
        assert_near(uv[0], k * 200 / 65535.0, 1e-7);
        assert_near(1 - uv[1], (k * k % 251 * 97) / 65535.0, 1e-7);
        const float *rgba = part->attributes->colors.values + 4 * k;
        assert_point(hw_v3(rgba[0], rgba[1], rgba[2]), (100 + x + y) / 255.0, (100 - y) / 255.0,
                     (100 - x + y) / 255.0);
        assert_near(rgba[3], 1, 0);
        assert_near(part->attributes->normals.values[3 * k + 1], 1, 0);
    }
    const char *edits[][2] = {{"\"byteStride\":12", "\"byteStride\":13"},
                              {"\"count\":324", "\"count\":624"},
                              {"\"COLOR\"", "\"OTHER\""},
                              {"TRIANGLES", "INDICES\\n"}};
    for (size_t i = 0; i < HW_COUNT_OF(edits); i++) {
        const char *path =
            edited(arena, MESH_FIXTURES "grid_meshopt.glb", edits[i][0], edits[i][1]);
        assert_unreadable(task, path, HW_ERROR_INPUT, "meshopt data is damaged");
    }
}

TASK_TEST(draco_meshes_are_decoded) {
    const char *path = MESH_FIXTURES "wedge_draco.glb";
    const hw_mesh_part *part = hw_read_mesh_file(task, arena, path).parts;
    assert_near(hw_mesh_volume(part->mesh), 1, 1e-4);
    const float *rgba = part->attributes->colors.values;
    assert_point(hw_v3(rgba[0], rgba[1], rgba[2]), 0.2, 0.4, 1);
    assert_unreadable(task, edited(arena, path, "DRACO", "DRACK"), HW_ERROR_INPUT,
                      "Draco cannot read it");
}

TASK_TEST(buffers_are_files_beside_it) {
    const char *folder = temporary_folder(arena);
    write_text(arena, folder, "caf\xc3\xa9 1.bin", "\1\1\1\2\1\1\1\3\1");
    const char *path = write_text(arena, folder, "a.gltf",
                                  "\xef\xbb\xbf{\"asset\": {\"version\": \"2.0\"}, \"buffers\": "
                                  "[{\"uri\": \"caf%C3%A9%201.bin\"}],"
                                  "\"bufferViews\": [{\"buffer\": 0, \"byteLength\": 9}],"
                                  "\"accessors\": [{\"bufferView\": 0, \"componentType\": 5121, "
                                  "\"type\": \"VEC3\", \"count\": 3}],"
                                  "\"meshes\": [{\"name\": \"caf\xe9\", \"primitives\": "
                                  "[{\"attributes\": {\"POSITION\": 0}}]}],"
                                  "\"a\":0,\"z\":0,\"c\":0,\"y\":0,\"e\":0,\"x\":0,\"g\":0,\"w\":0,"
                                  "\"i\":0,\"v\":0,\"k\":0,\"u\":0}");
    hw_mesh_file file = hw_read_mesh_file(task, arena, path);
    assert_near(hw_mesh_area(file.parts->mesh), 1, 0);
    assert_string_equal(file.parts->name, "caf\xef\xbf\xbd");
    assert_string_equal(hw_path_name(file.companions.items[0]), "caf\xc3\xa9 1.bin");
    assert_unreadable(task, edited(arena, path, "caf%", "caf%"), HW_ERROR_INPUT,
                      "buffers[0]: its file");
}

TASK_TEST(bad_files_say_where_and_why) {
    const char *cases[][3] = {
        {"\"scene\": 0,", "\"scene\": 0,,", "line 3"},
        {"\"asset\"", "\"assets\"", "not a glTF file"},
        {"\"scene\": 0", "\"scene\": 1e999", "too big"},
        {"\"scene\": 0", "\"scene\": 1", "scenes[1]: it is used, and does not exist"},
        {"\"mesh\": 0", "\"mesh\": -1", "nodes[1]: an index must be a whole number"},
        {"\"children\": [1]", "\"children\": [0]", "nodes[0]: it is its own ancestor"},
        {"[0, 0, 2]", "[0, 0]", "translation must be 3 numbers"},
        {"\"alphaCutoff\": 0.25", "\"alphaCutoff\": \"a\"",
         "materials[0]: alphaCutoff must be a number"},
        {"\"VEC3\", \"count\": 4", "\"VEC3\", \"count\": 5", "accessors[0]: it ends at byte 60"},
        {"\"VEC3\", \"count\": 4", "\"VEC3\", \"count\": 3", "a face uses vertex 3"},
        {"\"VEC3\"", "\"VEC2\"", "3 are needed"},
        {"\"VEC3\"", "\"MAT2\"", "not a type"},
        {"5126", "5124", "not a componentType"},
        {"\"VEC2\", \"count\": 4", "\"VEC2\", \"count\": 3", "TEXCOORD_1 is too short"},
        {"\"byteLength\": 48", "\"byteLength\": 4800", "bufferViews[0]: it ends at byte 4800"},
        {"\"byteLength\": 48", "\"byteStride\": 4, \"byteLength\": 48", "byteStride"},
        {"octet-stream;base64,", "octet-stream;base64,!", "base64"},
        {"\"count\": 4, \"sparse\"", "\"count\": 3, \"sparse\"", "sparse index 3"},
        {"\"joints\": [5, 6]", "\"joints\": [5]", "joint 1 of a skin of 1"},
        {"\"mode\": 5", "\"mode\": 7", "not a primitive mode"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(cases); i++) {
        assert_unreadable(task, edited(arena, FEATURES, cases[i][0], cases[i][1]), HW_ERROR_INPUT,
                          cases[i][2]);
    }
    assert_unreadable(task, edited(arena, FEATURES, "2.0", "1.0"), HW_ERROR_UNSUPPORTED,
                      "glTF 1.0");
    const char *requiring =
        "\"extensionsRequired\": [\"KHR_materials_unlit\", \"X_new\"], \"scene\"";
    assert_unreadable(task, edited(arena, FEATURES, "\"scene\"", requiring), HW_ERROR_UNSUPPORTED,
                      "X_new");
    hw_bytes glb = hw_read_file(arena, MESH_FIXTURES "grid_meshopt.glb");
    for (glb.size--; glb.size > 4; glb.size /= 4) {
        assert_unreadable(task, write_mesh_bytes(arena, "cut.glb", glb), HW_ERROR_INPUT,
                          "truncated");
    }
}

// Each node is the next one's parent `repeats` times.
static const char *write_chain(hw_arena *arena, int length, int repeats) {
    hw_text text = {.arena = arena};
    hw_append(&text, "{\"asset\": {\"version\": \"2.0\"}, \"nodes\": [");
    for (int i = 1; i < length; i++) {
        hw_append_format(
            &text, repeats == 1 ? "{\"children\": [%1$d]}," : "{\"children\": [%1$d, %1$d]},", i);
    }
    hw_append(&text, "{}]}");
    return write_mesh_bytes(arena, "chain.gltf", (hw_bytes){text.items, text.count});
}

TASK_TEST(small_files_cannot_ask_for_much) {
    assert_unreadable(task, write_chain(arena, 1000, 1), HW_ERROR_LIMIT, "max_nesting");
    assert_unreadable(task, write_chain(arena, 100, 2), HW_ERROR_LIMIT, "max_prims");
    char brackets[5000];
    memset(brackets, '[', sizeof brackets);
    assert_unreadable(task,
                      write_mesh_bytes(arena, "a.gltf", (hw_bytes){brackets, sizeof brackets}),
                      HW_ERROR_LIMIT, "max_nesting");
    const char *path =
        edited(arena, FEATURES, "\"count\": 4, \"sparse\"", "\"count\": 4e12, \"sparse\"");
    assert_unreadable(task, path, HW_ERROR_LIMIT, "max_decompressed_size");
    task_limits(task)->max_instances = 2;
    assert_unreadable(task, FEATURES, HW_ERROR_LIMIT, "max_instances");
}

TASK_TEST(a_sheared_part_is_baked) {
    hw_mesh_part part = hw_read_mesh_file(task, arena, FEATURES).parts[FIRST_INSTANCE];
    hw_affine shear = {{{{-1, 0, 0}, {0, 1, 0}, {0, 1, 1}}}, {0, 0, 7}};
    hw_geom geom = hw_part_geom(arena, &part, shear);
    hw_affine to_world = hw_affine_from_pose(geom.pose, geom.scale);
    assert_point(hw_affine_apply(to_world, geom.mesh->vertices[3]), -1, 1, 8);
    const float *normal = geom.attributes->normals.values;
    assert_point(hw_v3(normal[0], normal[1], normal[2]), 0, -sqrt(0.5), sqrt(0.5));
    assert_memory_equal(geom.mesh->triangles, part.mesh->triangles, 2 * sizeof(hw_triangle));
    hw_mesh merged = hw_merge_mesh_parts(arena, &part, 1, shear);
    assert_point(hw_face_normal(&merged, 0), 0, -1, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_place_shared_meshes),
        cmocka_unit_test(morphs_and_skins_take_their_rest_pose),
        cmocka_unit_test(strips_and_fans_face_forwards),
        cmocka_unit_test(materials_are_read),
        cmocka_unit_test(meshopt_streams_are_decoded),
        cmocka_unit_test(draco_meshes_are_decoded),
        cmocka_unit_test(buffers_are_files_beside_it),
        cmocka_unit_test(bad_files_say_where_and_why),
        cmocka_unit_test(small_files_cannot_ask_for_much),
        cmocka_unit_test(a_sheared_part_is_baked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
