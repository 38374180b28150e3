//! Tables that only their own kind of id can index, and rows of costs.

use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(u32);

        impl $crate::Id for $name {
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> Table<I, T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, id: I) -> bool {
        id.index() < self.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (I, &T)> {
        self.0.iter().enumerate().map(|(index, value)| (I::from_index(index), value))
    }

    pub fn values(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    pub fn push(&mut self, value: T) -> I {
        self.0.push(value);
        I::from_index(self.0.len() - 1)
    }

    /// A table with the same ids.
    pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> Table<I, U> {
        self.values().map(convert).collect()
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<V: IntoIterator<Item = T>>(values: V) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// A row for each of something, with a column for each metric.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Costs {
    width: usize,
    cells: Vec<u64>,
}

impl Costs {
    pub fn zeroed(rows: usize, width: usize) -> Self {
        Self { width, cells: vec![0; rows * width] }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn push_zeros(&mut self) {
        self.cells.resize(self.cells.len() + self.width, 0);
    }

    /// Adds as many of `costs` as the row has columns for.
    pub fn add(&mut self, row: usize, costs: &[u64]) {
        add_costs(&mut self[row], costs);
    }

    pub fn column(&self, metric: usize) -> impl Iterator<Item = u64> {
        self.cells.iter().skip(metric).step_by(self.width.max(1)).copied()
    }
}

/// An overflow sticks at a value that no recording may hold, so that the final check notices it.
pub(crate) fn add_costs(sums: &mut [u64], costs: &[u64]) {
    for (sum, cost) in sums.iter_mut().zip(costs) {
        *sum = sum.saturating_add(*cost);
    }
}

impl Index<usize> for Costs {
    type Output = [u64];

    fn index(&self, row: usize) -> &[u64] {
        &self.cells[row * self.width..][..self.width]
    }
}

impl IndexMut<usize> for Costs {
    fn index_mut(&mut self, row: usize) -> &mut [u64] {
        &mut self.cells[row * self.width..][..self.width]
    }
}
