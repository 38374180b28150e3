//! An append-only list whose clones share their elements, as a forked child shares its parent's code.

use std::rc::Rc;

const CHUNK: usize = 512;

#[derive(Clone)]
pub struct SharedVec<T> {
    /// All but the last are full.
    chunks: Vec<Rc<Vec<T>>>,
}

impl<T> Default for SharedVec<T> {
    fn default() -> Self {
        Self { chunks: Vec::new() }
    }
}

impl<T: Clone> SharedVec<T> {
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |last| (self.chunks.len() - 1) * CHUNK + last.len())
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        self.chunks.get(index / CHUNK)?.get(index % CHUNK)
    }

    pub fn push(&mut self, element: T) {
        match self.chunks.last_mut().filter(|last| last.len() < CHUNK) {
            Some(last) => Rc::make_mut(last).push(element),
            None => {
                let mut chunk = Vec::with_capacity(CHUNK);
                chunk.push(element);
                self.chunks.push(Rc::new(chunk));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_share_their_past_but_not_their_future() {
        let mut parent = SharedVec::default();
        (0..CHUNK + 3).for_each(|element| parent.push(element));
        let mut child = parent.clone();
        parent.push(1);
        child.push(2);
        assert_eq!((parent.len(), child.len()), (CHUNK + 4, CHUNK + 4));
        assert_eq!((parent.get(CHUNK + 3), child.get(CHUNK + 3)), (Some(&1), Some(&2)));
        assert!(std::ptr::eq(parent.get(7).unwrap(), child.get(7).unwrap()));
    }
}
