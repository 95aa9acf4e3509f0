// Sum-product on the tree of groups of events. rates.py gives the model.
#include "compiled/kernel.h"

enum { RATES = 5 };  // the length of `parameters.RATES`

// Unrolled, these loops take half the time.
#define FOR_EACH_RATE(r) _Pragma("GCC unroll 5") for (int r = 0; r < RATES; r++)

// One number for each rate that a group can have.
typedef struct {
    double of[RATES];
} Weights;

// A product of very many factors. What would overflow moves to `logs`, as a logarithm for each factor costs too much.
typedef struct {
    Weights factors, logs;
} Product;

static const double SMALLEST = 1e-150, LARGEST = 1e150;  // the product of two such still fits a double
static const double LEAST_SHARE = 1e-20;                 // so that no one group rules a rate out

static inline void multiply(Product *product, Weights by) {
    FOR_EACH_RATE(r) {
        double factor = product->factors.of[r] *= by.of[r];
        if (factor >= SMALLEST && factor <= LARGEST) continue;
        product->logs.of[r] += log(factor);
        product->factors.of[r] = 1;
    }
}

static inline double largest_of(Weights weights) {
    double largest = weights.of[0];
    FOR_EACH_RATE(r) largest = greater(largest, weights.of[r]);
    return largest;
}

// Up to a common factor.
static inline Weights value_of(const Product *product) {
    Weights value = product->factors;
    bool has_logs = false;
    FOR_EACH_RATE(r) has_logs |= product->logs.of[r] != 0;
    if (!has_logs) return value;
    FOR_EACH_RATE(r) value.of[r] = log(value.of[r]) + product->logs.of[r];
    double largest = largest_of(value);
    FOR_EACH_RATE(r) value.of[r] = greater(exp(value.of[r] - largest), SMALLEST);
    return value;
}

static inline Weights shares_of(Weights weights) {
    double least = LEAST_SHARE * largest_of(weights), sum = 0;
    FOR_EACH_RATE(r) sum += weights.of[r] = greater(weights.of[r], least);
    double scale = 1 / sum;
    FOR_EACH_RATE(r) weights.of[r] *= scale;
    return weights;
}

static inline Weights without(Weights belief, Weights factor) {
    FOR_EACH_RATE(r) belief.of[r] /= factor.of[r];
    return shares_of(belief);
}

static inline double dot(Weights a, Weights b) {
    double sum = 0;
    FOR_EACH_RATE(r) sum += a.of[r] * b.of[r];
    return sum;
}

static inline Weights likelihood_of(double support, Weights rates) {
    FOR_EACH_RATE(r) rates.of[r] = 1 - rates.of[r] + rates.of[r] * lesser(support, LARGEST);
    return rates;
}

// The roots come first among the groups, and each other group after its parent.
KERNEL(firing_rates) {
    const int64_t *parent = numbers(call, "parent"), *leaf = numbers(call, "leaf");
    const double *muted = reals(call, "muted"), *support = reals(call, "support");
    const Weights *root_prior = (const Weights *)reals(call, "root_prior");
    const Weights *inheritance = (const Weights *)reals(call, "inheritance");
    require(call, length(call, "rates") == RATES && length(call, "if_muted") == RATES, "rates");
    require(call, length(call, "support") == length(call, "leaf"), "support");
    const Weights rates = *(const Weights *)reals(call, "rates"), if_muted = *(const Weights *)reals(call, "if_muted");
    int64_t groups = length(call, "parent"), roots = length(call, "root_prior") / RATES, events = length(call, "leaf");

    // Upwards: the likelihood of all that lies below each group, and the message that this makes to its parent.
    Product *below = NEW(call, Product, groups);
    Weights *message = NEW(call, Weights, groups);
    for (int64_t g = 0; g < groups; g++)
        FOR_EACH_RATE(r) below[g].factors.of[r] = 1;
    for (int64_t e = 0; e < events; e++) multiply(&below[leaf[e]], likelihood_of(support[e], rates));
    for (int64_t g = groups - 1; g >= roots; g--) {
        Weights shares = shares_of(value_of(&below[g]));
        double as_muted = muted[g] * dot(if_muted, shares);
        FOR_EACH_RATE(r) message[g].of[r] = (1 - muted[g]) * dot(inheritance[r], shares) + as_muted;
        multiply(&below[parent[g]], message[g]);
    }

    // Downwards, each group's belief takes the place of its message.
    Weights *belief = message;
    for (int64_t g = 0; g < groups; g++) {
        Weights prior = {{0}}, likelihood = value_of(&below[g]);
        if (g < roots) {
            prior = root_prior[g];
        } else {
            Weights above = without(belief[parent[g]], message[g]);
            FOR_EACH_RATE(from)
                FOR_EACH_RATE(r) prior.of[r] += above.of[from] * inheritance[from].of[r];
            FOR_EACH_RATE(r) prior.of[r] = (1 - muted[g]) * prior.of[r] + muted[g] * if_muted.of[r];
        }
        FOR_EACH_RATE(r) belief[g].of[r] = prior.of[r] * likelihood.of[r];
    }

    double *rate = NEW(call, double, events);
    for (int64_t e = 0; e < events; e++)
        rate[e] = dot(rates, without(belief[leaf[e]], likelihood_of(support[e], rates)));
    GIVE(call, "rate", rate, events);
}
