// The noise patterns of MaterialX, on the same lattice hash, so that a bake shows the same pattern.
#ifndef HW_MATERIAL_NOISE_H
#define HW_MATERIAL_NOISE_H

#include "hullwright/material.h"

typedef struct hw_noise {
    double point[3];
    int dimensions;     // 2 or 3.
    double jitter;      // How far Worley noise scatters its points, from 0 to 1.
    hw_channel channel; // R, G or B of the vector form of the noise, or A for the scalar form.
} hw_noise;

// From -1 to 1.
double hw_perlin_noise(hw_noise noise);
// From 0 to 1, and constant over each unit cell.
double hw_cell_noise(hw_noise noise);
// To the nearest scattered point; for G and B, to the second and third nearest.
double hw_worley_distance(hw_noise noise);
// The cell noise at the nearest scattered point.
double hw_worley_cell(hw_noise noise);

#endif
