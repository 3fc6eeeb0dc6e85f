#include "process/grid.h"

uint8_t *hw_grid_inside(hw_arena *out, const hw_grid *grid, const hw_solid *solid) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_vec3 scale = {1 / grid->cell_size.x, 1 / grid->cell_size.y, 1 / grid->cell_size.z};
    hw_affine to_cells = {hw_mat3_diagonal(scale), hw_negate(hw_mul(grid->origin, scale))};
    hw_solid in_cells = *solid;
    in_cells.mesh = hw_mesh_transform(scratch, &solid->mesh, to_cells);
    in_cells.bounds = hw_mesh_bounds(&in_cells.mesh);
    hw_lattice lattice = {{0, 0, 0}, 1, {grid->size[0], grid->size[1], grid->size[2]}};
    uint8_t *inside = hw_solid_inside_lattice(out, &in_cells, &lattice);
    hw_scratch_end(scratch);
    return inside;
}
