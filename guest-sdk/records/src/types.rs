//! What a key or value can be.

/// The type of a key or value. It prints and parses as job files spell it: `list<text>`.
#[derive(Clone, Debug, Default, Eq)]
pub struct Type {
    /// The outermost level.
    pub kind: Kind,
    /// Fields, items, keys and values, or variants, as `kind` says.
    pub children: Vec<Type>,
    /// The field's name, for a child of a row.
    pub name: String,
    /// The Java class, for bytes that hold a custom Writable. On text it is an annotation such as
    /// [`Type::UNTYPED`], which comparisons of types ignore.
    pub class: String,
    /// The digits in a decimal.
    pub precision: u8,
    /// The digits after the point in a decimal or timestamp.
    pub scale: u8,
}

/// One level of a [`Type`]. `wit/types.wit` gives the layout of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Hadoop's NullWritable.
    #[default]
    Null,
    /// BooleanWritable.
    Bool,
    /// IntWritable.
    I32,
    /// LongWritable.
    I64,
    /// FloatWritable.
    F32,
    /// DoubleWritable.
    F64,
    /// Text: UTF-8 by convention, though other bytes pass through.
    Text,
    /// BytesWritable, or a custom Writable.
    Bytes,
    /// A day.
    Date,
    /// An instant.
    Timestamp,
    /// A date and time in no particular zone.
    LocalTimestamp,
    /// An exact number of up to 38 digits.
    Decimal,
    /// Fields by position.
    Tuple,
    /// Fields by name.
    Row,
    /// Items of one type.
    List,
    /// Keys and values, in the order given.
    Map,
    /// A value that may be absent.
    Optional,
    /// A value of any one of several types.
    OneOf,
}

impl Kind {
    /// The bytes that a row takes in its column's `values`.
    #[inline]
    pub const fn width(self) -> usize {
        match self {
            Self::Null | Self::Tuple | Self::Row => 0,
            Self::Bool | Self::Optional => 1,
            Self::I32 | Self::F32 | Self::Date | Self::List | Self::Map => 4,
            Self::Decimal => 16,
            _ => 8,
        }
    }

    /// Whether rows lie in a heap: text and bytes.
    #[inline]
    pub const fn has_heap(self) -> bool {
        matches!(self, Self::Text | Self::Bytes)
    }

    /// Whether it is a tuple or a row.
    #[inline]
    pub const fn has_fields(self) -> bool {
        matches!(self, Self::Tuple | Self::Row)
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.get_identity() == other.get_identity()
    }
}

impl std::hash::Hash for Type {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.get_identity().hash(state);
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl Type {
    /// How deep types may nest. Every walk over a value recurses, and real schemas stay under ten.
    pub const MAX_DEPTH: usize = 32;
    /// How many nodes a type may have.
    pub const MAX_NODES: usize = 65_536;

    /// The `class` of text from a file that has no types, such as CSV: it may spell a number, and if it is
    /// empty it stands for a missing value.
    pub const UNTYPED: &str = "untyped";
    /// The `class` of text that may spell a number, and in which empty text is a value.
    pub const UNTYPED_LITERAL: &str = "untyped-literal";

    /// Text with an annotation in its `class`.
    pub fn annotate_text(annotation: &str) -> Self {
        Self { class: annotation.into(), ..Kind::Text.into() }
    }

    /// Copies the annotations that this type lacks from `other`, an equal type.
    pub fn merge_annotations(&mut self, other: &Type) {
        if self.kind == Kind::Text && self.class.is_empty() {
            self.class.clone_from(&other.class);
        }
        self.children.iter_mut().zip(&other.children).for_each(|(child, other)| child.merge_annotations(other));
    }

    fn get_java_class(&self) -> &str {
        if self.kind == Kind::Text { "" } else { &self.class }
    }

    /// The fields that equality and hashing use.
    fn get_identity(&self) -> (Kind, u8, u8, &str, &str, &[Type]) {
        (self.kind, self.precision, self.scale, &self.name, self.get_java_class(), &self.children)
    }

    /// A tuple, row, list, map, optional or one-of.
    pub fn nested(kind: Kind, children: impl Into<Vec<Type>>) -> Self {
        Self { kind, children: children.into(), ..Self::default() }
    }

    /// This type as a row's field.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Whether values of this type are what `wanted` asks for. Plain `bytes` stands for any class.
    pub fn satisfies(&self, wanted: &Type) -> bool {
        let same_child = |(ours, theirs): (&Type, &Type)| {
            (self.kind != Kind::Row || ours.name == theirs.name) && ours.satisfies(theirs)
        };
        (self.kind, self.precision, self.scale) == (wanted.kind, wanted.precision, wanted.scale)
            && (wanted.get_java_class().is_empty() || self.class == wanted.class)
            && self.children.len() == wanted.children.len()
            && self.children.iter().zip(&wanted.children).all(same_child)
    }

    /// Every node, each before its children.
    pub fn nodes(&self) -> Vec<&Type> {
        let (mut nodes, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            nodes.push(node);
            pending.extend(node.children.iter().rev());
        }
        nodes
    }

    /// The reverse of [`nodes`](Self::nodes), from childless nodes and their numbers of children.
    pub fn from_nodes(mut nodes: impl ExactSizeIterator<Item = (Type, u32)>) -> Result<Self, String> {
        fn take(nodes: &mut dyn Iterator<Item = (Type, u32)>, depth: usize) -> Result<Type, &'static str> {
            if depth > Type::MAX_DEPTH {
                return Err("it is nested more than 32 deep");
            }
            let (mut node, children) = nodes.next().ok_or("it lacks nodes")?;
            for _ in 0..children {
                node.children.push(take(nodes, depth + 1)?);
            }
            node.check().map(|()| node)
        }
        let tree = match nodes.len() {
            0..=Self::MAX_NODES => take(&mut nodes, 1),
            _ => Err("it has more than 65,536 nodes"),
        };
        let tree = tree.and_then(|tree| nodes.next().map_or(Ok(tree), |_| Err("it has nodes left over")));
        tree.map_err(|reason| format!("a type is not valid: {reason}"))
    }

    /// Checks the outermost level.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let count = self.children.len();
        let (valid, reason) = match self.kind {
            Kind::Tuple | Kind::Row => (true, ""),
            Kind::OneOf => (count > 0, "a one-of needs a variant"),
            Kind::List | Kind::Optional => (count == 1, "a list or optional holds one type"),
            Kind::Map => (count == 2, "a map holds two types"),
            _ if count > 0 => (false, "a plain type holds no other"),
            Kind::Decimal => (
                (1..=38).contains(&self.precision) && self.scale <= self.precision,
                "a decimal has 1 to 38 digits, and no more than those after the point",
            ),
            Kind::Timestamp | Kind::LocalTimestamp => (self.scale <= 9, "a timestamp has at most 9 digits"),
            _ => (true, ""),
        };
        if valid { Ok(()) } else { Err(reason) }
    }
}

/// The types of a stream of records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RecordType {
    /// The keys' type.
    pub key: Type,
    /// The values' type.
    pub value: Type,
}

impl RecordType {
    /// From two types or kinds.
    pub fn new(key: impl Into<Type>, value: impl Into<Type>) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    /// The named columns of a table of such records: the key's fields, then the value's.
    ///
    /// A row gives its fields, a null gives none, a tuple gives `key0`, `key1`… or `value0`…, and
    /// anything else one column, `key` or `value`.
    pub fn columns(&self) -> Vec<Type> {
        let mut columns = Vec::new();
        for (side, ty) in [("key", &self.key), ("value", &self.value)] {
            let fields = ty.children.iter().cloned();
            match ty.kind {
                Kind::Null => {}
                Kind::Row => columns.extend(fields),
                Kind::Tuple => columns.extend(fields.enumerate().map(|(at, field)| field.named(format!("{side}{at}")))),
                _ => columns.push(ty.clone().named(side)),
            }
        }
        columns
    }
}
