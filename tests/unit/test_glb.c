#include "export/export.h"
#include "hullwright/hullwright.h"
#include "material/material.h"
#include "mesh_files.h"

// Turned about X and raised, so that no transform on the way is the identity.
static hw_scene scene_of(hw_arena *arena, hw_mesh_file file) {
    hw_scene scene = hw_default_scene();
    hw_entity entity = hw_single_link_entity(arena, "a \"thing\"");
    entity.built = true;
    entity.links->world = (hw_pose){{0, 0, 3}, hw_up_rotation(HW_FILE_UP_Y)};
    entity.links->visual_geoms = HW_ALLOC(arena, hw_geom, file.part_count);
    entity.links->visual_geom_count = file.part_count;
    for (size_t i = 0; i < file.part_count; i++) {
        entity.links->visual_geoms[i] = hw_part_geom(arena, &file.parts[i], hw_identity_affine());
    }
    hw_append_entity(arena, &scene, &entity);
    return scene;
}

static hw_mesh_file export_and_read(hw_arena *arena, const hw_scene *scene, hw_vis_mode mode) {
    hw_task *task = hw_arena_task(arena);
    const char *path = hw_path_join(arena, temporary_folder(arena), "out.glb");
    hw_options options = hw_default_options();
    options.render.vis_mode = mode;
    hw_outputs *outputs = hw_outputs_begin(arena);
    hw_export_glb(task, scene, path, &options, outputs);
    hw_outputs_commit(outputs);
    return hw_read_mesh_file(task, arena, path);
}

static void assert_same_attribute(const hw_mesh_part *a, const hw_attribute *of_a,
                                  const hw_mesh_part *b, const hw_attribute *of_b, size_t width) {
    assert_int_equal(of_a->values != NULL, of_b->values != NULL);
    for (size_t i = 0; of_a->values && i < 3 * a->mesh->triangle_count * width; i++) {
        size_t corner = i / width;
        assert_near(corner_value(b, of_b, width, corner / 3, (int)(corner % 3))[i % width],
                    corner_value(a, of_a, width, corner / 3, (int)(corner % 3))[i % width], 1e-7);
    }
}

static void assert_same_part(const hw_mesh_part *a, const hw_mesh_part *b) {
    assert_string_equal(a->name, b->name);
    assert_int_equal(a->mesh->triangle_count, b->mesh->triangle_count);
    for (size_t i = 0; i < 3 * a->mesh->triangle_count; i++) {
        hw_vec3 p = hw_affine_apply(a->transform, hw_corner(a->mesh, i / 3, (int)(i % 3)));
        assert_point(hw_affine_apply(b->transform, hw_corner(b->mesh, i / 3, (int)(i % 3))), p.x,
                     p.y + 3, p.z);
    }
    assert_int_equal(a->attributes != NULL, b->attributes != NULL);
    if (a->attributes) {
        assert_same_attribute(a, &a->attributes->normals, b, &b->attributes->normals, 3);
        assert_same_attribute(a, &a->attributes->uvs, b, &b->attributes->uvs, 2);
        assert_same_attribute(a, &a->attributes->colors, b, &b->attributes->colors, 4);
    }
}

TASK_TEST(visual_meshes_come_out_as_they_went_in) {
    const char *names[] = {"crate.obj", "features.gltf", "grid_meshopt.glb", "tile.ply",
                           "wedge.stl"};
    for (size_t i = 0; i < HW_COUNT_OF(names); i++) {
        hw_mesh_file before =
            hw_read_mesh_file(task, arena, hw_path_join(arena, MESH_FIXTURES, names[i]));
        hw_scene scene = scene_of(arena, before);
        hw_mesh_file after = export_and_read(arena, &scene, HW_VIS_VISUAL);
        assert_int_equal(after.part_count, before.part_count);
        for (size_t p = 0; p < before.part_count; p++) {
            assert_same_part(&before.parts[p], &after.parts[p]);
        }
    }
}

TASK_TEST(materials_and_instances_are_kept) {
    hw_mesh_file before = hw_read_mesh_file(task, arena, MESH_FIXTURES "features.gltf");
    hw_scene scene = scene_of(arena, before);
    const hw_mesh_part *parts = export_and_read(arena, &scene, HW_VIS_VISUAL).parts;
    assert_ptr_equal(parts[0].mesh, parts[2].mesh);
    const hw_material *tiles = parts[0].material;
    const hw_texture *was = before.parts->material->diffuse_color.texture,
                     *is = tiles->diffuse_color.texture;
    assert_memory_equal(is->image->data, was->image->data, was->image->size);
    assert_point(is->scale, 1, 0.5, 0.25);
    assert_true(is->wrap_u == was->wrap_u && is->wrap_v == was->wrap_v);
    for (size_t i = 0; i < 6; i++) {
        assert_near(is->uv_transform.m[i / 3][i % 3], was->uv_transform.m[i / 3][i % 3], 1e-12);
    }
    assert_true(tiles->opacity_threshold == 0.25 && tiles->metallic.texture->scale.x == 0.5);
    assert_true(tiles->normal && tiles->occlusion.texture && tiles->ior == 1.25 &&
                tiles->clearcoat == 0.5);
    assert_point(tiles->emissive_color.value, 4, 0, 0);
    assert_near(parts[3].material->opacity.value, 0.5, 0);
}

TASK_TEST(collision_geometry_has_a_primitive_for_each_hull) {
    hw_scene scene = scene_of(arena, hw_read_mesh_file(task, arena, MESH_FIXTURES "wedge.stl"));
    // The torus has too many vertices for 16-bit indices.
    hw_mesh hulls[] = {make_box(arena, hw_v3(0, 0, 0), hw_v3(1, 1, 1)),
                       make_torus(arena, 2, 1, 257)};
    hw_collider collider = {HW_ROUTE_DECOMPOSITION, .hulls = hulls, .hull_count = 2};
    hw_geom geoms[] = {hw_default_geom("mesh", HW_GEOM_MESH), hw_default_geom("box", HW_GEOM_BOX)};
    geoms[0].collider = &collider;
    geoms[0].collider_scale = hw_v3(-2, 1, 1);
    geoms[1].size = hw_v3(1, 2, 3);
    scene.entities->links->collision_geoms = geoms;
    scene.entities->links->collision_geom_count = 2;
    hw_mesh_file file = export_and_read(arena, &scene, HW_VIS_COLLISION);
    const double volumes[] = {2, 2 * hw_mesh_volume(&hulls[1]), 48};
    assert_int_equal(file.part_count, 3);
    for (size_t i = 0; i < 3; i++) {
        hw_mesh mesh = hw_merge_mesh_parts(arena, &file.parts[i], 1, hw_identity_affine());
        assert_near(hw_mesh_volume(&mesh), volumes[i], 1e-4);
    }
    assert_ptr_not_equal(file.parts[0].material, file.parts[1].material);
    assert_int_equal(export_and_read(arena, &scene, HW_VIS_BOTH).part_count, 4);
}

static void export_nothing(hw_task *task, void *user) {
    (void)user;
    hw_scene scene = hw_default_scene();
    export_and_read(hw_scratch_begin(task), &scene, HW_VIS_COLLISION);
}

TASK_TEST(an_empty_scene_is_refused) {
    assert_fails(task, export_nothing, NULL, HW_ERROR_INPUT, "no collision geometry");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(visual_meshes_come_out_as_they_went_in),
        cmocka_unit_test(materials_and_instances_are_kept),
        cmocka_unit_test(collision_geometry_has_a_primitive_for_each_hull),
        cmocka_unit_test(an_empty_scene_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
