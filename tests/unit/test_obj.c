#include "material/material.h"
#include "mesh_files.h"

#define TRIANGLE "v 0 0 0\nv 1 0 0\nv 0 1 0\n"

TASK_TEST(parts_are_the_materials_of_objects) {
    hw_mesh_file file = hw_read_mesh_file(task, arena, MESH_FIXTURES "crate.obj");
    assert_int_equal(file.part_count, 3);
    assert_int_equal(file.up, HW_FILE_UP_UNSTATED);
    assert_string_equal(file.companions.items[0], MESH_FIXTURES "crate.mtl");
    const char *names[] = {"body", "body", "lid"}, *materials[] = {"wood", "steel", "glass"};
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(file.parts[i].name, names[i]);
        assert_string_equal(file.parts[i].material->name, materials[i]);
        assert_int_equal(file.parts[i].mesh->vertex_count, i ? 4 : 8);
        assert_near(hw_mesh_area(file.parts[i].mesh), i ? 1 : 4, 0);
    }
    hw_mesh whole = hw_read_mesh(task, arena, MESH_FIXTURES "crate.obj");
    assert_int_equal(whole.vertex_count, 8);
    assert_near(hw_mesh_volume(&whole), 1, 1e-15);
}

TASK_TEST(corners_keep_their_attributes) {
    const hw_mesh_part *parts = hw_read_mesh_file(task, arena, MESH_FIXTURES "crate.obj").parts;
    const hw_attributes *wood = parts[0].attributes;
    assert_memory_equal(corner_value(parts, &wood->uvs, 2, 0, 2), ((float[]){1, 1}), 8);
    assert_near(corner_value(parts, &wood->normals, 3, 0, 0)[1], -1, 0);
    // The second face has no normals of its own.
    assert_near(corner_value(parts, &wood->normals, 3, 2, 1)[0], 1, 0);
    assert_null(parts[1].attributes);
    assert_null(parts[2].attributes->uvs.values);
}

TASK_TEST(materials_are_read) {
    const hw_mesh_part *parts = hw_read_mesh_file(task, arena, MESH_FIXTURES "crate.obj").parts;
    const hw_material *wood = parts[0].material, *steel = parts[1].material;
    assert_near(wood->diffuse_color.value.x, 0.21404114, 1e-7);
    assert_near(wood->roughness.value, 0.5, 1e-12);
    const hw_texture *tiles = wood->diffuse_color.texture;
    assert_true(tiles->srgb && tiles->wrap_u == HW_WRAP_CLAMP);
    assert_true(
        hw_uv_transform_equal(tiles->uv_transform, (hw_uv_transform){{{2, 0, 0.5}, {0, 3, 0.25}}}));
    assert_int_equal(wood->opacity.texture->channel, HW_CHANNEL_A);
    assert_point(wood->normal->scale, 1, 1, 2);

    assert_true(steel->metallic.value == 1 && steel->roughness.value == 0.25 &&
                steel->clearcoat == 0.5);
    assert_point(steel->emissive_color.value, 0.214041, 0.214041, 0.214041);
    const hw_texture *rough = steel->roughness.texture;
    assert_ptr_equal(rough->image, tiles->image);
    assert_true(rough->channel == HW_CHANNEL_G && rough->scale.x == 0.5 && rough->bias.x == 0.1);
    assert_null(steel->normal);
    assert_true(parts[2].material->opacity.value == 0.25 && parts[2].material->ior == 1.4);
}

TASK_TEST(material_files_are_found_however_they_are_named) {
    const char *folder = temporary_folder(arena);
    write_text(arena, folder, "my paint.mtl",
               "\xef\xbb\xbfnewmtl caf\xc3\xa9 red \r\n\tKd 1 0 0\r\nTr 1");
    const char *spellings[] = {"my paint.mtl", "\"my paint.mtl\"", "gone.mtl my\\ paint.mtl",
                               "MY PAINT.MTL", "C:\\Users\\me\\my paint.mtl"};
    for (size_t i = 0; i < HW_COUNT_OF(spellings); i++) {
        const char *text = hw_format(arena, "mtllib %s\n" TRIANGLE "%sf 1 2 3", spellings[i],
                                     i % 2 ? "usemtl caf\xc3\xa9 red\n" : "");
        const hw_mesh_part *part =
            hw_read_mesh_file(task, arena, write_text(arena, folder, "a.OBJ", text)).parts;
        assert_point(part->material->diffuse_color.value, 1, 0, 0);
        assert_near(part->material->opacity.value, 1, 0);
        assert_string_equal(part->name, "a");
    }
    assert_true(was_warned(task, "\"gone.mtl\" is missing"));
}

TASK_TEST(faults_in_materials_warn) {
    const char *folder = temporary_folder(arena);
    write_text(arena, folder, "a.mtl", "newmtl a\nKd 0,5 0,5 0,5\nmap_Kd gone.png\n");
    const char *text = "mtllib a.mtl\n" TRIANGLE "usemtl a\nf 1 2 3\nusemtl b\nf 3 2 1\n";
    hw_mesh_file file = hw_read_mesh_file(task, arena, write_text(arena, folder, "a.obj", text));
    assert_null(file.parts[0].material->diffuse_color.texture);
    assert_null(file.parts[1].material);
    assert_true(was_warned(task, "a.mtl line 2") && was_warned(task, "gone.png") &&
                was_warned(task, "defines \"b\""));
}

TASK_TEST(every_spelling_gives_the_same_triangle) {
    const char *texts[] = {
        "v 0 0 0\r\nv 1 0 0\r\nv 0 1 0\r\nf 1 \\\r\n2 3\r\n",
        "v 0 0 0\rv 1 0 0\rv 0 1 0\rf 1 2 3",
        "\xef\xbb\xbfv 0 0 0 1\n\n  v\t+1. .0 0e5 # here\nv 0 1 -0 1\n\tf  -3\t-2 -1 # done\n",
        "# C:\\models\\\nf 1/ 2// 3/7/7\n" TRIANGLE,
        TRIANGLE "v 9 9 9\nvp 1\nvn 1.#QNAN -nan(ind) nan\nl 1 4\np 4\ns off\nf 1 2\nf 1 2 3\n",
    };
    for (size_t i = 0; i < HW_COUNT_OF(texts); i++) {
        const hw_mesh *mesh = read_mesh_text(arena, "a.obj", texts[i]).parts->mesh;
        assert_true(mesh->triangle_count == 1 && mesh->vertex_count == 3);
        assert_point(hw_corner(mesh, 0, 1), 1, 0, 0);
        assert_point(hw_corner(mesh, 0, 2), 0, 1, 0);
    }
}

TASK_TEST(vertex_colors_become_linear) {
    const char *texts[] = {"v 0 0 0\nv 1 0 0 1 0.2 0\nv 0 1 0\nf 1 2 3",
                           "v 0 0 0\nv 1 0 0 255 51 0\nv 0 1 0\nf 1 2 3"};
    for (size_t i = 0; i < HW_COUNT_OF(texts); i++) {
        const float *rgba =
            read_mesh_text(arena, "a.obj", texts[i]).parts->attributes->colors.values;
        const double expected[] = {1, 1, 1, 1, 1, 0.0331048, 0, 1, 1, 1, 1, 1};
        for (size_t k = 0; k < HW_COUNT_OF(expected); k++) {
            assert_near(rgba[k], expected[k], 1e-6);
        }
    }
}

TASK_TEST(groups_name_parts_only_without_objects) {
    hw_mesh_file file =
        read_mesh_text(arena, "a.obj", TRIANGLE "g caf\xe9\nf 1 2 3\ng b\nf 3 2 1\n");
    assert_int_equal(file.part_count, 2);
    assert_string_equal(file.parts->name, "caf\xef\xbf\xbd");
    assert_int_equal(
        read_mesh_text(arena, "a.obj", TRIANGLE "o o\ng a\nf 1 2 3\ng b\nf 3 2 1\n").part_count, 1);
}

// Long enough to be cut into pieces, across which indices, joined lines and objects carry on.
TASK_TEST(pieces_of_a_large_file_join_up) {
    enum { COUNT = 9000 };
    hw_text text = {.arena = arena};
    for (int i = 0; i < COUNT; i++) {
        hw_append_format(
            &text, "o %d\nv %d 0 0\nv %d 1 0\nvt %d 0\nv %d \\\n0 1\nf -3/-1 \\\n-2/-1 \\\n-1/%d\n",
            i % 2, i, i, i, i, i + 1);
    }
    hw_mesh_file file = read_mesh_text(arena, "a.obj", hw_text_string(&text));
    assert_int_equal(file.part_count, 2);
    for (size_t i = 0; i < COUNT; i++) {
        const hw_mesh_part *part = &file.parts[i % 2];
        for (int c = 0; c < 3; c++) {
            assert_point(hw_corner(part->mesh, i / 2, c), (double)i, c == 1, c == 2);
            assert_near(*corner_value(part, &part->attributes->uvs, 2, i / 2, c), (double)i, 0);
        }
    }
}

TASK_TEST(bad_files_say_where_and_why) {
    const char *cases[][2] = {
        {"", "is empty"},
        {TRIANGLE, "no triangles"},
        {"v 0 0 0\nv 1,5 0 0\n",
         "line 2: expected a number, and found \"1,5\"; save the file with decimal points"},
        {"v 0 0\nv 1 0 0\n", "line 1: expected a number, and the line ends"},
        {"\nv 0 nan 0\n", "line 2: (0, nan, 0) is not a finite position"},
        {"v 0 1.#INF 0\n", "not a finite position"},
        {TRIANGLE "f 1 2 4\n", "line 4: a face uses vertex 4, and the file has 3"},
        {TRIANGLE "f 1 2 3\nF 3 2 1\n", "line 5: a capital"},
        {"v\xc2\xa0"
         "0 0 1\n" TRIANGLE "f 1 2 3\n",
         "no-break space"},
        {TRIANGLE "\xef\xbb\xbfv 0 0 1\nf 1 2 3\n", "byte order mark"},
        {TRIANGLE "f 0 1 2\n", "vertex 0"},
        {TRIANGLE "f 1 2 -4\n", "vertex -4"},
        {TRIANGLE "f 1 2 18446744073709551619\n", "vertex 18446744073709551619"},
        {TRIANGLE "f 1 2 x\n", "expected a vertex index"},
        {TRIANGLE "f 1 2 3\nf 1 2", "truncated"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(cases); i++) {
        assert_text_unreadable(arena, "bad.obj", cases[i][0], cases[i][1]);
    }
    assert_unreadable(task, MESH_FIXTURES "gone.obj", HW_ERROR_IO, "cannot read");
    assert_unreadable(task, MESH_FIXTURES "tiles.png", HW_ERROR_UNSUPPORTED, "not a mesh file");
    task_limits(task)->max_triangles = 11;
    assert_unreadable(task, MESH_FIXTURES "crate.obj", HW_ERROR_LIMIT, "max_triangles");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_are_the_materials_of_objects),
        cmocka_unit_test(corners_keep_their_attributes),
        cmocka_unit_test(materials_are_read),
        cmocka_unit_test(material_files_are_found_however_they_are_named),
        cmocka_unit_test(faults_in_materials_warn),
        cmocka_unit_test(every_spelling_gives_the_same_triangle),
        cmocka_unit_test(vertex_colors_become_linear),
        cmocka_unit_test(groups_name_parts_only_without_objects),
        cmocka_unit_test(pieces_of_a_large_file_join_up),
        cmocka_unit_test(bad_files_say_where_and_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
