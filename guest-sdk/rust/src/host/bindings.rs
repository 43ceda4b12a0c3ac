//! Generated bindings. Each export has a world of its own, so that one component can have any of them.

#![allow(missing_docs, clippy::all, clippy::restriction, reason = "generated")]

wit_bindgen::generate!({
    path: "../../wit",
    inline: "package millrace:sdk; world imports {
        import millrace:plugin/context@0.1.0;
        import millrace:plugin/codecs@0.1.0;
        import millrace:plugin/source@0.1.0;
        import millrace:plugin/source-path@0.1.0;
        import millrace:plugin/groups@0.1.0;
        import millrace:plugin/sink@0.1.0;
    }",
    generate_all,
});

pub mod borrowing {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package millrace:sdk; world borrowing { import millrace:plugin/emitter@0.1.0; }",
        ownership: Borrowing { duplicate_if_necessary: false },
        with: {
            "millrace:plugin/batches@0.1.0": crate::host::bindings::millrace::plugin::batches,
            "millrace:plugin/emitter@0.1.0": generate,
        },
    });
}

macro_rules! exported {
    ($($module:ident $world:tt { $($used:tt: $path:ident),* })*) => {$(
        pub mod $module {
            wit_bindgen::generate!({
                path: "../../wit",
                inline: $world,
                pub_export_macro: true,
                generate_all,
                with: { $($used: crate::host::bindings::millrace::plugin::$path),* },
            });
        }
    )*};
}

exported! {
    plugin "package millrace:sdk; world plugin-export { export millrace:plugin/plugin@0.1.0; }"
        {  }
    input_format "package millrace:sdk; world input-format-export { export millrace:plugin/input-format@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types }
    pushdown "package millrace:sdk; world pushdown-export { export millrace:plugin/pushdown@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types }
    dispatcher "package millrace:sdk; world dispatcher-export { export millrace:plugin/dispatcher@0.1.0; }"
        {  }
    mapper "package millrace:sdk; world mapper-export { export millrace:plugin/mapper@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types, "millrace:plugin/batches@0.1.0": batches }
    combiner "package millrace:sdk; world combiner-export { export millrace:plugin/combiner@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types, "millrace:plugin/batches@0.1.0": batches }
    partitioner "package millrace:sdk; world partitioner-export { export millrace:plugin/partitioner@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types, "millrace:plugin/batches@0.1.0": batches }
    reducer "package millrace:sdk; world reducer-export { export millrace:plugin/reducer@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types }
    combining "package millrace:sdk; world combining-export { export millrace:plugin/combining@0.1.0; }"
        {  }
    function "package millrace:sdk; world function-export { export millrace:plugin/function@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types, "millrace:plugin/batches@0.1.0": batches }
    router "package millrace:sdk; world router-export { export millrace:plugin/router@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types, "millrace:plugin/batches@0.1.0": batches }
    output_format "package millrace:sdk; world output-format-export { export millrace:plugin/output-format@0.1.0; }"
        { "millrace:plugin/types@0.1.0": types, "millrace:plugin/batches@0.1.0": batches, "millrace:plugin/codecs@0.1.0": codecs }
}
