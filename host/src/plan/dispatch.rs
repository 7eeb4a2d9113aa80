//! Where the plan of every sort and argsort starts.

use super::planner::{Operation, Plan};
use crate::Result;
use crate::description::{Description, Spans};

impl Operation for Description {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        if self.len_from.is_some_and(|len| len.is_signed) {
            return Self { len_from: plan.checked_len(self.len_from), ..self.clone() }.plan(plan);
        }
        if let Spans::Axis(axis) = self.spans {
            return plan.sort_along(self, axis);
        }
        match self.keys[..] {
            [key] if key.is_column() && key.array.is_aligned() => plan.sort(self),
            _ => plan.sort_table(self),
        }
    }
}
