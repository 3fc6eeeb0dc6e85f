// The scene model's own arithmetic: trees, poses, primitives and scaling.
#include "base/random.h"
#include "scene/inertial.h"
#include "scene/kinematics.h"
#include "scene/primitive.h"
#include "scene_support.h"

static double between(hw_random *random, double low, double high) {
    return low + (high - low) * hw_random_real(random);
}

static hw_pose random_pose(hw_random *random) {
    double v[6];
    for (int i = 0; i < 6; i++) {
        v[i] = between(random, -3, 3);
    }
    return (hw_pose){{v[0], v[1], v[2]}, hw_quat_from_euler(hw_v3(v[3], v[4], v[5]))};
}

static hw_joint random_joint(hw_arena *arena, hw_random *random) {
    hw_joint joint = hw_default_joint(arena, "joint", hw_random_below(random, HW_JOINT_D6 + 1));
    if (joint.type == HW_JOINT_D6) {
        joint.dofs = HW_ALLOC(arena, hw_dof, 6);
        for (int i = 0; i < 6; i++) {
            joint.dofs[joint.dof_count] = hw_default_dof(i >= 3, hw_unit_axis(i % 3));
            joint.dof_count += hw_random_below(random, 3) > 0;
        }
    }
    for (size_t i = 0; i < joint.dof_count; i++) {
        joint.dofs[i].position = joint.dofs[i].spring_position = between(random, -1, 1);
    }
    joint.parent_frame = random_pose(random);
    joint.child_frame = random_pose(random);
    return joint;
}

// A tree in which link i hangs from an earlier one. `spring_position` remembers each position.
static hw_entity random_tree(hw_arena *arena, hw_random *random, size_t count) {
    hw_entity entity = hw_default_entity("tree");
    entity.links = HW_ALLOC(arena, hw_link, count);
    entity.joints = HW_ALLOC(arena, hw_joint, count - 1);
    for (; entity.link_count < count; entity.link_count++) {
        entity.links[entity.link_count] = hw_default_link("link");
    }
    for (; entity.joint_count + 1 < count; entity.joint_count++) {
        hw_joint *joint = &entity.joints[entity.joint_count];
        *joint = random_joint(arena, random);
        joint->child = entity.joint_count + 1;
        joint->parent = hw_random_below(random, (uint32_t)joint->child);
    }
    hw_build_tree(hw_arena_task(arena), &entity, HW_NONE);
    hw_pose_links(&entity);
    return entity;
}

static void assert_joints_hold(const hw_entity *entity) {
    for (size_t i = 0; i < entity->joint_count; i++) {
        hw_joint_gap gap = hw_measure_joint_gap(entity, i);
        assert_near(gap.distance + gap.angle, 0, 1e-5);
    }
}

TASK_TEST(any_link_can_be_the_root_and_positions_keep_their_meaning) {
    hw_random random = {1};
    for (int trial = 0; trial < 40; trial++) {
        hw_entity entity = random_tree(arena, &random, 12);
        hw_build_tree(task, &entity, hw_random_below(&random, 12));
        for (size_t i = 0; i < entity.joint_count; i++) {
            const hw_joint *joint = &entity.joints[i];
            assert_true(!joint->closes_loop && joint->child == i + 1 && joint->parent <= i);
            assert_int_equal(entity.links[i + 1].parent, joint->parent);
            for (size_t k = 0; k < joint->dof_count; k++) {
                joint->dofs[k].position = 0;
            }
        }
        hw_derive_positions(&entity);
        assert_joints_hold(&entity);
        for (size_t i = 0; i < entity.joint_count; i++) {
            const hw_joint *joint = &entity.joints[i];
            for (size_t k = 0; k < joint->dof_count && joint->type != HW_JOINT_FREE; k++) {
                assert_near(joint->dofs[k].position, joint->dofs[k].spring_position, 1e-6);
            }
        }
    }
}

TASK_TEST(a_long_chain_needs_no_deep_recursion) {
    enum { COUNT = 50000 };
    hw_entity entity = hw_default_entity("chain");
    entity.links = HW_ALLOC(arena, hw_link, COUNT);
    entity.joints = HW_ALLOC(arena, hw_joint, COUNT);
    entity.link_count = entity.joint_count = COUNT;
    for (size_t i = 0; i < COUNT; i++) {
        entity.links[i] = hw_default_link("link");
        entity.joints[i] = hw_default_joint(arena, "weld", HW_JOINT_FIXED);
        entity.joints[i].parent = i;
        entity.joints[i].child = i + 1 < COUNT ? i + 1 : HW_NONE;
    }
    hw_build_tree(task, &entity, HW_NONE);
    assert_true(entity.links[COUNT - 1].fixed && entity.links[COUNT - 1].parent == COUNT - 2);
    hw_set_entity_fixed(&entity, false);
    assert_true(hw_link_floats(entity.links) && entity.joint_count == COUNT - 1);
    assert_false(entity.links[COUNT - 1].fixed);
    hw_set_entity_fixed(&entity, true);
    assert_true(entity.links[COUNT - 1].fixed);
}

// Summed over the tetrahedra that join each triangle to the origin.
static hw_inertial integrate(const hw_mesh *mesh) {
    double volume = hw_mesh_volume(mesh), squares[3] = {0};
    hw_vec3 centre = {0, 0, 0};
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        hw_vec3 a = hw_corner(mesh, i, 0), b = hw_corner(mesh, i, 1), c = hw_corner(mesh, i, 2);
        hw_vec3 sum = hw_add(a, hw_add(b, c));
        double part = hw_dot(a, hw_cross(b, c)) / 6;
        centre = hw_add_scaled(centre, sum, part / 4 / volume);
        hw_vec3 own =
            hw_add(hw_add(hw_mul(a, a), hw_mul(b, b)), hw_add(hw_mul(c, c), hw_mul(sum, sum)));
        for (int axis = 0; axis < 3; axis++) {
            squares[axis] += part * hw_component(own, axis) / 20;
        }
    }
    hw_vec3 s =
        hw_add_scaled(hw_v3(squares[0], squares[1], squares[2]), hw_mul(centre, centre), -volume);
    return hw_make_inertial(volume, centre,
                            hw_mat3_diagonal(hw_v3(s.y + s.z, s.x + s.z, s.x + s.y)));
}

TASK_TEST(tessellations_are_closed_and_agree_with_the_exact_solids) {
    for (hw_geom_type type = HW_GEOM_BOX; type < HW_GEOM_PLANE; type++) {
        hw_vec3 size = {2, type == HW_GEOM_BOX ? 1 : 2, type == HW_GEOM_SPHERE ? 2 : 3};
        hw_tessellation shape = hw_tessellate(arena, type, size);
        const hw_mesh *mesh = &shape.mesh;
        assert_int_equal(mesh->triangle_count, hw_primitive_triangle_count(type));
        assert_int_equal(mesh->triangle_count, 2 * mesh->vertex_count - 4);
        for (size_t i = 0; i < mesh->triangle_count; i++) {
            const hw_attribute *normals = &shape.attributes.normals;
            const float *n = &normals->values[3 * hw_attribute_index(normals, mesh, i, 1)];
            assert_true(hw_dot(hw_normalize(hw_face_normal(mesh, i)), hw_v3(n[0], n[1], n[2])) >
                        0.98);
        }
        hw_inertial exact = hw_primitive_solid(type, size), measured = integrate(mesh);
        assert_near(measured.mass / exact.mass, 1, 0.02);
        assert_near(hw_distance(measured.centre, exact.centre), 0, 1e-9);
        for (int axis = 0; axis < 3; axis++) {
            assert_near(measured.inertia[axis][axis] / exact.inertia[axis][axis], 1, 0.03);
        }
    }
    hw_tessellation plane = hw_tessellate(arena, HW_GEOM_PLANE, hw_v3(1, 2, 0));
    assert_vec3_near(hw_face_normal(&plane.mesh, 1), 0, 0, 8);
}

TASK_TEST(an_inertia_follows_any_transform) {
    hw_inertial cube = hw_primitive_solid(HW_GEOM_BOX, hw_v3(1, 1, 1));
    hw_affine shear = {{{{2, 1, 0}, {0, -1, 0.5}, {0, 0, 3}}}, {1, 2, 3}};
    hw_mesh box = make_box(arena, hw_v3(-1, -1, -1), hw_v3(1, 1, 1));
    box = hw_mesh_transform(arena, &box, shear);
    hw_inertial moved = hw_transform_inertial(&cube, shear), measured = integrate(&box);
    assert_close(moved.mass, measured.mass);
    assert_vec3_near(moved.centre, 1, 2, 3);
    assert_close(moved.inertia[0][0], measured.inertia[0][0]);
    assert_close(moved.inertia[2][2], measured.inertia[2][2]);
}

TASK_TEST(placing_an_entity_keeps_its_joints_together) {
    hw_random random = {2};
    hw_scene scene = load_stage(arena, "couplings");
    hw_place_entity(arena, scene.entities, random_pose(&random), hw_v3(2, 2, 2));
    assert_joints_hold(scene.entities);
    assert_close(scene.entities->mimics[1].offset, 1);

    hw_entity tree = random_tree(arena, &random, 20);
    hw_place_entity(arena, &tree, random_pose(&random), hw_v3(3, 3, 3));
    assert_joints_hold(&tree);

    scene = load_stage(arena, "units");
    hw_place_entity(arena, scene.entities, hw_identity_pose(), hw_v3(2, 2, 2));
    assert_close(link_named(&scene, "/Arm")->authored.mass, 0.5 * 8);
    assert_close(link_named(&scene, "/Arm")->authored.inertia[1][1], 0.003 * 32);
    assert_close(joint_named(&scene, "/Slide")->dofs->limit.high, 0.4);
    assert_close(joint_named(&scene, "/Slide")->dofs->drive.kp, 8);
    assert_close(joint_named(&scene, "/Hinge")->dofs->limit.high, HW_PI / 4);
}

static void stretch(hw_task *task, void *entity) {
    hw_place_entity(hw_scratch_begin(task), entity, hw_identity_pose(), hw_v3(1, 2, 3));
}

TASK_TEST(only_a_rigid_entity_can_be_stretched) {
    hw_scene scene = load_stage(arena, "units");
    assert_fails(task, stretch, scene.entities, HW_ERROR_ARGUMENT, "one positive number");
    scene = load_fixture(arena, "prop", NULL, HW_USD_ONE_ENTITY);
    stretch(task, scene.entities);
    assert_vec3_near(collider_named(&scene, "/Prop/Leg")->size, 1, 2, 3);
    assert_vec3_near(collider_named(&scene, "/Prop/Leg")->pose.pos, 0, 0, -6);
}

TASK_TEST(copied_options_own_their_strings) {
    char path[] = "/Robot";
    hw_options options = hw_default_options();
    options.physics.prim_path = path;
    options.physics.visual_mesh_prim_patterns = (hw_string_list){(const char *[]){path}, 1};
    const hw_options *copy = hw_copy_options(arena, &options);
    path[1] = 'X';
    assert_string_equal(copy->physics.prim_path, "/Robot");
    assert_string_equal(copy->physics.visual_mesh_prim_patterns.items[0], "/Robot");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_link_can_be_the_root_and_positions_keep_their_meaning),
        cmocka_unit_test(a_long_chain_needs_no_deep_recursion),
        cmocka_unit_test(tessellations_are_closed_and_agree_with_the_exact_solids),
        cmocka_unit_test(an_inertia_follows_any_transform),
        cmocka_unit_test(placing_an_entity_keeps_its_joints_together),
        cmocka_unit_test(only_a_rigid_entity_can_be_stretched),
        cmocka_unit_test(copied_options_own_their_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
