//! The null of a window's best −ln p: its draws, and beyond their top quarter a fitted tail.
//!
//! With p the smallest nominal p-value and P its own, −ln(1 − P) is close to c·(−ln(1 − p))ᵏ. That is exact for c
//! independent variants, with k = 1, and has the tail of the beta distribution that Ongen et al. (2016) fit.

use crate::null::SMALLEST_P;

const FITTED: f64 = 0.25;
/// What k usually is among linked variants, and how much it varies. A few hundred draws know little more than that.
const USUAL_POWER: (f64, f64) = (0.94, 0.04);

pub(super) struct WindowNull {
    /// From the largest down.
    heights: Vec<f32>,
    variants: f64,
    /// The number of draws that are fitted, and k.
    fitted: usize,
    power: f64,
}

/// ln(−ln(1 − p)), from −ln p.
fn log_hazard(height: f64) -> f64 {
    if height > 30.0 { -height } else { (-(-(-height.max(1e-9)).exp()).ln_1p()).ln() }
}

/// The p of that.
fn chance(log_hazard: f64) -> f64 {
    -(-log_hazard.exp()).exp_m1()
}

impl WindowNull {
    pub fn new(mut heights: Vec<f32>, variants: u32) -> Self {
        heights.sort_unstable_by(|a, b| b.total_cmp(a));
        let fitted = (FITTED * heights.len() as f64) as usize;
        let mut null = Self { heights, variants: variants.into(), fitted, power: 1.0 };
        let (start, own_start) = null.start();
        let fall: f64 = null.heights[..fitted].iter().map(|&own| start - log_hazard(own.into())).sum();
        let expected: f64 = (0..fitted).map(|rank| own_start - log_hazard(-null.share(rank as f64 + 0.5).ln())).sum();
        let weight = fitted as f64 / (fitted as f64 + USUAL_POWER.1.powi(-2));
        null.power = (weight * fall / expected + (1.0 - weight) / USUAL_POWER.0).recip();
        null
    }

    fn share(&self, reaching: f64) -> f64 {
        reaching / (self.heights.len() + 1) as f64
    }

    /// The log hazards of p and of P where the fit starts.
    fn start(&self) -> (f64, f64) {
        (log_hazard(self.heights[self.fitted].into()), log_hazard(-self.share(self.fitted as f64 + 1.0).ln()))
    }

    pub fn p_value(&self, height: f64) -> f64 {
        // The draws are in single precision, and those that tie with it count.
        let reaching = self.heights.partition_point(|&own| f64::from(own) >= height - 1e-4);
        if reaching > self.fitted {
            return self.share(reaching as f64 + 1.0);
        }
        let ((start, own_start), nominal) = (self.start(), (-height).exp());
        chance(own_start + self.power * (log_hazard(height) - start))
            .min(self.variants * nominal)
            .max(nominal)
            .max(SMALLEST_P)
    }

    /// The nominal p-value that gives the window this one, which is in the fitted tail.
    pub fn nominal(&self, p: f64) -> f64 {
        let (start, own_start) = self.start();
        chance(start + (log_hazard(-p.ln()) - own_start) / self.power).max(p / self.variants).min(p)
    }
}

#[cfg(test)]
mod tests {
    use super::WindowNull;
    use crate::random::Stream;

    #[test]
    fn independent_variants_give_sidaks_p_value() {
        for variants in [1, 40] {
            let mut stream = Stream::new(1, 0);
            let mut best = |_| (0..variants).map(|_| -stream.uniform().ln() as f32).fold(0.0, f32::max);
            let null = WindowNull::new((0..4_000).map(&mut best).collect(), 10 * variants);
            for nominal in [0.05_f64, 1e-3, 1e-6] {
                let (p, exact) = (null.p_value(-nominal.ln()), 1.0 - (1.0 - nominal).powi(variants as i32));
                assert!((p / exact).ln().abs() < 0.1 - 0.04 * exact.ln(), "{p} for {exact}");
                assert!(p > 0.25 || (null.nominal(p) / nominal - 1.0).abs() < 1e-6 || p == nominal);
            }
        }
    }
}
