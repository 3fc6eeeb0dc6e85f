// Perlin, "Improving Noise" (2002); Worley, "A Cellular Texture Basis Function" (1996); and
// Jenkins's lookup3 hash (2006).
#include "material/noise.h"

#include "base/math.h"
#include "base/simd.h"

static uint32_t rotate_left(uint32_t x, int bits) {
    return x << bits | x >> (32 - bits);
}

// Of two to four words.
HW_INLINE uint32_t lattice_hash(const uint32_t *words, int count) {
    static const int MIX[] = {4, 6, 8, 16, 19, 4};
    static const int FINAL[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t state[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        state[i] = 0xdeadbeefU + 4 * (uint32_t)count + 13 + (i < count ? words[i] : 0);
    }
    if (count == 4) {
        for (int i = 0; i < 6; i++) {
            uint32_t previous = state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - previous) ^ rotate_left(previous, MIX[i]);
            state[(i + 2) % 3] += state[(i + 1) % 3];
        }
        state[0] += words[3];
    }
#pragma GCC unroll 7
    for (int i = 0; i < 7; i++) {
        uint32_t previous = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ previous) - rotate_left(previous, FINAL[i]);
    }
    return state[2];
}

typedef struct lattice_point {
    uint32_t cell[4]; // With room for a channel.
    double offset[3]; // Within the cell.
} lattice_point;

HW_INLINE lattice_point locate(const hw_noise *noise) {
    lattice_point at = {0};
    for (int axis = 0; axis < noise->dimensions; axis++) {
        double x = hw_clamp(noise->point[axis], INT32_MIN, INT32_MAX);
        at.cell[axis] = (uint32_t)(int32_t)floor(x);
        at.offset[axis] = x - floor(x);
    }
    return at;
}

HW_INLINE double gradient(uint32_t hash, const double *d, int dimensions) {
    double first;
    double second;
    if (dimensions == 2) {
        first = d[(hash & 4) != 0];
        second = 2 * d[(hash & 4) == 0];
    } else {
        uint32_t h = hash & 15;
        first = d[h >= 8];
        second = h < 4 ? d[1] : d[h == 12 || h == 14 ? 0 : 2];
    }
    return (hash & 1 ? -first : first) + (hash & 2 ? -second : second);
}

HW_INLINE double perlin(hw_noise noise, int dimensions) {
    noise.dimensions = dimensions;
    lattice_point at = locate(&noise);
    int shift = noise.channel == HW_CHANNEL_A ? 0 : 8 * (int)noise.channel;
    double sum = 0;
    uint32_t corners = 1U << dimensions;
#pragma GCC unroll 8
    for (uint32_t corner = 0; corner < corners; corner++) {
        lattice_point from = at;
        double weight = 1;
#pragma GCC unroll 3
        for (int axis = 0; axis < noise.dimensions; axis++) {
            uint32_t far = corner >> axis & 1;
            double t = at.offset[axis];
            double fade = t * t * t * (t * (t * 6 - 15) + 10);
            weight *= far ? fade : 1 - fade;
            from.cell[axis] += far;
            from.offset[axis] -= far;
        }
        uint32_t hash = lattice_hash(from.cell, noise.dimensions) >> shift;
        sum += weight * gradient(hash, from.offset, noise.dimensions);
    }
    return sum * (noise.dimensions == 2 ? 0.6616 : 0.982); // Brings the extremes to 1.
}

// A constant number of dimensions lets the loops unroll.
double hw_perlin_noise(hw_noise noise) {
    return noise.dimensions == 2 ? perlin(noise, 2) : perlin(noise, 3);
}

static double cell_value(lattice_point at, int dimensions, hw_channel channel) {
    at.cell[dimensions] = channel;
    return lattice_hash(at.cell, dimensions + (channel != HW_CHANNEL_A)) / (double)UINT32_MAX;
}

double hw_cell_noise(hw_noise noise) {
    return cell_value(locate(&noise), noise.dimensions, noise.channel);
}

typedef struct neighbours {
    double squared[3]; // The three least distances.
    double nearest[3]; // The way to the nearest point.
} neighbours;

static neighbours find_neighbours(const hw_noise *noise) {
    lattice_point at = locate(noise);
    neighbours found = {{INFINITY, INFINITY, INFINITY}};
    for (int index = 0; index < (noise->dimensions == 2 ? 9 : 27); index++) {
        int step[3] = {index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1};
        lattice_point other = at;
        for (int axis = 0; axis < noise->dimensions; axis++) {
            other.cell[axis] += (uint32_t)step[axis];
        }
        double way[3] = {0};
        double squared = 0;
        for (int axis = 0; axis < noise->dimensions; axis++) {
            double scatter = cell_value(other, noise->dimensions, (hw_channel)axis) - 0.5;
            way[axis] = step[axis] + 0.5 + scatter * noise->jitter - at.offset[axis];
            squared += way[axis] * way[axis];
        }
        for (int axis = 0; axis < 3 && squared < found.squared[0]; axis++) {
            found.nearest[axis] = way[axis];
        }
        for (int rank = 0; rank < 3; rank++) {
            double lesser = hw_min(squared, found.squared[rank]);
            squared = hw_max(squared, found.squared[rank]);
            found.squared[rank] = lesser;
        }
    }
    return found;
}

double hw_worley_distance(hw_noise noise) {
    return sqrt(find_neighbours(&noise).squared[noise.channel % HW_CHANNEL_A]);
}

double hw_worley_cell(hw_noise noise) {
    neighbours found = find_neighbours(&noise);
    for (int axis = 0; axis < noise.dimensions; axis++) {
        noise.point[axis] += found.nearest[axis];
    }
    return hw_cell_noise(noise);
}
