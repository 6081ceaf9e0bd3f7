//! From R's lists, which R has already checked, to the engine's types.

use extendr_api::prelude::*;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, ShapeBuilder};
use rankdep::{Block, Column, Error, MISSING, Pairs, Result, SparseColumn, Survival, Variable, require_memory};

unsafe extern "C" {
    fn REAL_RO(vector: *mut std::ffi::c_void) -> *const f64;
}

/// A list, with its names if it has any.
pub struct Arguments(Vec<(&'static str, Robj)>);

/// A sparse column's rows and values.
type Entries<'a> = (&'a [i32], &'a [f64]);

pub fn malformed(what: &str) -> Error {
    Error::Failed(format!("Internal error in rankdep: malformed `{what}`"))
}

/// Reads through `REAL_RO`, because asking for a writable pointer copies any vector R has wrapped.
fn doubles(vector: &Robj) -> Option<&[f64]> {
    if !vector.is_real() {
        return None;
    }
    // SAFETY: a non-empty double vector holds `len` doubles, which R leaves alone while it is protected.
    Some(if vector.len() == 0 {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(REAL_RO(vector.get().cast()), vector.len()) }
    })
}

/// Doubles are numbers, and integers are category codes.
fn column(values: &Robj) -> Option<Column<'_>> {
    let code = |&code: &i32| u32::try_from(code).unwrap_or(MISSING);
    match doubles(values) {
        Some(numbers) => Some(Column::Numeric(numbers.into())),
        None => values.as_integer_slice().map(|codes| Column::Categorical(codes.iter().map(code).collect())),
    }
}

fn check_room(values: usize) -> Result<()> {
    require_memory(8.0 * values as f64, "A copy of the data", "Use fewer samples or columns")
}

impl Arguments {
    pub fn new(list: &Robj) -> Result<Self> {
        Ok(Self(list.as_list().ok_or_else(|| malformed("arguments"))?.iter().collect()))
    }

    /// The element called `name`, unless it is absent or NULL.
    pub fn find(&self, name: &str) -> Option<&Robj> {
        self.0.iter().find(|(own, value)| *own == name && !value.is_null()).map(|(_, value)| value)
    }

    fn read<'a, T>(&'a self, name: &str, convert: impl FnOnce(&'a Robj) -> Option<T>) -> Result<T> {
        self.find(name).and_then(convert).ok_or_else(|| malformed(name))
    }

    pub fn optional<T>(&self, name: &str, read: impl FnOnce(&Self, &str) -> Result<T>) -> Result<Option<T>> {
        self.find(name).map(|_| read(self, name)).transpose()
    }

    pub fn list(&self, name: &str) -> Result<Self> {
        self.read(name, |list| Self::new(list).ok())
    }

    pub fn items(&self) -> impl Iterator<Item = &Robj> {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        self.read(name, doubles)
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.read(name, |value| value.as_real().or_else(|| value.as_integer().map(f64::from)))
    }

    /// Infinity becomes the largest count.
    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.number(name)? as usize)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.read(name, Robj::as_bool)
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        self.read(name, Robj::as_str)
    }

    pub fn integers(&self, name: &str) -> Result<&[i32]> {
        self.read(name, Robj::as_integer_slice)
    }

    /// Integers that count from 1, as counting from 0.
    pub fn codes(&self, name: &str) -> Result<Vec<u32>> {
        Ok(self.integers(name)?.iter().map(|&code| code.wrapping_sub(1) as u32).collect())
    }

    pub fn raw(&self, name: &str) -> Result<&[u8]> {
        self.read(name, Robj::as_raw_slice)
    }

    pub fn matrix(&self, name: &str) -> Result<ArrayView2<'_, f64>> {
        self.read(name, |matrix| ArrayView2::from_shape((matrix.nrows(), matrix.ncols()).f(), doubles(matrix)?).ok())
    }

    pub fn columns(&self) -> Result<Vec<Column<'_>>> {
        self.items().map(|values| column(values).ok_or_else(|| malformed("columns"))).collect()
    }

    /// A block's `matrix`, with features in columns, and the run of them that it means, if not all.
    pub fn feature_matrix(&self) -> Result<ArrayView2<'_, f64>> {
        let matrix = self.matrix("matrix")?;
        let matrix = if self.flag("in_rows")? { matrix.reversed_axes() } else { matrix };
        Ok(match self.find("run").and_then(Robj::as_integer_slice) {
            Some(&[first, last]) => matrix.slice_axis_move(Axis(1), (first as usize - 1..last as usize).into()),
            _ => matrix,
        })
    }

    /// The rows and values of the columns `which`, if the block has the slots of a sparse matrix.
    fn sparse_features(&self) -> Result<Option<Vec<Entries<'_>>>> {
        let Some(which) = self.find("which").and_then(Robj::as_integer_slice) else { return Ok(None) };
        let (starts, rows) = (self.integers("p")?, self.integers("i")?);
        let values = self.numbers("x")?;
        let column = |&feature: &i32| {
            let entries = *starts.get(feature as usize - 1)? as usize..*starts.get(feature as usize)? as usize;
            Some((rows.get(entries.clone())?, values.get(entries)?))
        };
        which.iter().map(column).collect::<Option<_>>().ok_or_else(|| malformed("sparse")).map(Some)
    }

    /// Visits a block's features, with their number of samples. Those of categories are empty, and
    /// sparse ones lack their zeros.
    pub fn with_numeric_features<T>(&self, visit: impl FnOnce(&[ArrayView1<'_, f64>], usize) -> T) -> Result<T> {
        if let Some(columns) = self.sparse_features()? {
            return Ok(visit(&Vec::from_iter(columns.iter().map(|column| column.1.into())), self.count("samples")?));
        }
        Ok(match self.optional("columns", Self::list)? {
            Some(columns) => {
                let samples = columns.items().next().map_or(0, Robj::len);
                visit(&Vec::from_iter(columns.items().map(|own| doubles(own).unwrap_or(&[]).into())), samples)
            }
            None => visit(&Vec::from_iter(self.feature_matrix()?.columns()), self.feature_matrix()?.nrows()),
        })
    }

    /// A copy of a list of columns, so that a task can outlive an interrupted call.
    pub fn owned_columns(&self) -> Result<Vec<Column<'static>>> {
        check_room(self.items().map(Robj::len).sum())?;
        Ok(self.columns()?.into_iter().map(Column::into_owned).collect())
    }

    pub fn owned_matrix(&self, name: &str) -> Result<Array2<f64>> {
        let matrix = self.matrix(name)?;
        check_room(matrix.len()).map(|()| matrix.to_owned())
    }

    /// A copy of a block's `columns`, or of its `matrix`, dense or sparse.
    pub fn block(&self) -> Result<Block<'static>> {
        if let Some(columns) = self.sparse_features()? {
            let owned = |(rows, values): (&[i32], &[f64])| SparseColumn {
                rows: rows.iter().map(|&row| row as u32).collect(),
                values: values.to_vec().into(),
            };
            return Ok(Block::Sparse(columns.into_iter().map(owned).collect()));
        }
        Ok(match self.optional("columns", Self::list)? {
            Some(columns) => Block::Columns(columns.owned_columns()?),
            None => Block::Matrix(self.feature_matrix()?.to_owned().into()),
        })
    }

    pub fn into_variable(self) -> Result<Variable<'static>> {
        Ok(self.owned_columns()?.into())
    }

    pub fn variable(&self, name: &str) -> Result<Variable<'static>> {
        self.list(name)?.into_variable()
    }

    /// From the columns of times and of events.
    pub fn survival(&self, name: &str) -> Result<Survival> {
        match &self.list(name)?.columns()?[..] {
            [Column::Numeric(times), Column::Numeric(events)] => {
                Survival::new(times.to_vec(), events.iter().map(|&event| event > 0.0).collect())
            }
            _ => Err(malformed(name)),
        }
    }

    pub fn variables(&self, name: &str) -> Result<Vec<Variable<'static>>> {
        self.list(name)?.items().map(|columns| Self::new(columns)?.into_variable()).collect()
    }

    /// From an integer matrix of two columns, counting from 1, or from NULL.
    pub fn pairs(&self) -> Result<Pairs> {
        let Some(pairs) = self.find("pairs") else { return Ok(Pairs::All) };
        let (x, y) = pairs.as_integer_slice().ok_or_else(|| malformed("pairs"))?.split_at(pairs.nrows());
        check_room(2 * pairs.len())?;
        Ok(Pairs::Listed(x.iter().zip(y).map(|(&x, &y)| ((x - 1) as u32, (y - 1) as u32)).collect()))
    }
}
