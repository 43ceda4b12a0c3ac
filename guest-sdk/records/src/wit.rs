//! The conversions between generated bindings and this crate's types.

/// Defines `to_nodes`, `from_nodes`, `to_wit` and `from_wit` over the bindings of the `types`
/// interface. The host and the SDK generate different structs of the same shape.
#[doc(hidden)]
#[macro_export]
macro_rules! wit_conversions {
    ($wit:ident) => {
        $crate::wit_conversions!($wit: Null Null, Bool Boolean, I32 Int32, I64 Int64, F32 Float32, F64 Float64,
            Text Text, Bytes Bytes, Date Date, Timestamp Timestamp, LocalTimestamp LocalTimestamp, Decimal Decimal,
            Tuple Tuple, Row Row, List List, Map Map, Optional Optional, OneOf OneOf);
    };
    ($wit:ident: $($ours:ident $theirs:ident),*) => {
        pub(crate) fn to_nodes(tree: &$crate::Type) -> Vec<$wit::Node> {
            let node = |node: &$crate::Type| $wit::Node {
                kind: match node.kind { $($crate::Kind::$ours => $wit::Kind::$theirs),* },
                children: node.children.len() as u32,
                name: node.name.clone(),
                class: node.class.clone(),
                precision: node.precision,
                scale: node.scale,
            };
            tree.nodes().into_iter().map(node).collect()
        }

        pub(crate) fn from_nodes(nodes: Vec<$wit::Node>) -> Result<$crate::Type, String> {
            let tree = $crate::Type::from_nodes(nodes.into_iter().map(|node| {
                let $wit::Node { kind, children, name, class, precision, scale } = node;
                let kind = match kind { $($wit::Kind::$theirs => $crate::Kind::$ours),* };
                ($crate::Type { kind, children: Vec::new(), name, class, precision, scale }, children)
            }));
            Ok(tree?.named(""))
        }

        pub(crate) fn to_wit(records: &$crate::RecordType) -> $wit::RecordType {
            $wit::RecordType { key: to_nodes(&records.key), value: to_nodes(&records.value) }
        }

        pub(crate) fn from_wit(records: $wit::RecordType) -> Result<$crate::RecordType, String> {
            Ok($crate::RecordType { key: from_nodes(records.key)?, value: from_nodes(records.value)? })
        }
    };
}
