//! The derives of the Millrace SDK. Use them through the `millrace` crate, which documents them.

use proc_macro::TokenStream;
use proc_macro2::{Group, Ident, TokenStream as Tokens, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Fields, Lit, Meta, Result};

/// Reads a struct's fields from the plugin's table in the job file.
#[proc_macro_derive(Options, attributes(option))]
pub fn derive_options(input: TokenStream) -> TokenStream {
    syn::parse(input).and_then(options).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct a key or value, of type `row`.
#[proc_macro_derive(Row)]
pub fn derive_row(input: TokenStream) -> TokenStream {
    syn::parse(input).and_then(row).unwrap_or_else(Error::into_compile_error).into()
}

fn named_fields(input: &DeriveInput) -> Result<Vec<(&Ident, &Field)>> {
    match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => {
            Ok(data.fields.iter().filter_map(|field| Some((field.ident.as_ref()?, field))).collect())
        }
        _ => Err(Error::new_spanned(&input.ident, "this derive needs a struct whose fields have names")),
    }
}

/// The first paragraph of the doc comment, on one line.
fn about(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(literal) if let Lit::Str(line) = &literal.lit => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn default_of(field: &Field) -> Result<Tokens> {
    let mut default = quote!(::core::option::Option::None);
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("option")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("default") {
                return Err(meta.error("expected `default = VALUE`"));
            }
            let value: Expr = meta.value()?.parse()?;
            default = quote!(::core::option::Option::Some(::millrace::options::Setting::from(#value)));
            Ok(())
        })?;
    }
    Ok(default)
}

fn options(input: DeriveInput) -> Result<Tokens> {
    let (mut infos, mut values) = (Vec::new(), Vec::new());
    for (ident, field) in named_fields(&input)? {
        let (name, about, ty) = (ident.unraw().to_string().replace('_', "-"), about(&field.attrs), &field.ty);
        let default = default_of(field)?;
        infos.push(quote!(::millrace::options::Info::of::<#ty>(#name, #about, #default)));
        values.push(quote!(#ident: ::millrace::options::take(_settings, #name, #default)?));
    }
    let ident = &input.ident;
    Ok(quote! {
        impl ::millrace::Options for #ident {
            fn describe() -> ::std::vec::Vec<::millrace::options::Info> {
                ::std::vec![#(#infos),*]
            }
            fn parse(_settings: &[(::std::string::String, ::millrace::options::Setting)]) -> ::millrace::Result<Self> {
                ::core::result::Result::Ok(Self { #(#values),* })
            }
        }
    })
}

/// Replaces every lifetime by `'static`.
fn made_static(tokens: Tokens) -> Tokens {
    let mut in_lifetime = false;
    let replace = |token: TokenTree| {
        let starts_lifetime = matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '\'');
        match (token, std::mem::replace(&mut in_lifetime, starts_lifetime)) {
            (TokenTree::Ident(name), true) => Ident::new("static", name.span()).into(),
            (TokenTree::Group(group), _) => Group::new(group.delimiter(), made_static(group.stream())).into(),
            (token, _) => token,
        }
    };
    tokens.into_iter().map(replace).collect()
}

fn row(input: DeriveInput) -> Result<Tokens> {
    let ident = &input.ident;
    let (marker, borrowed) = match (input.generics.params.len(), input.generics.lifetimes().count()) {
        (0, _) => (quote!(#ident), quote!(#ident)),
        (1, 1) => (quote!(#ident<'static>), quote!(#ident<'row>)),
        _ => return Err(Error::new_spanned(&input.generics, "a row may have one lifetime and no other parameter")),
    };
    let fields = named_fields(&input)?;
    let idents: Vec<_> = fields.iter().map(|(ident, _)| ident).collect();
    let names: Vec<_> = idents.iter().map(|ident| ident.unraw().to_string()).collect();
    let types: Vec<_> = fields.iter().map(|(_, field)| made_static(field.ty.to_token_stream())).collect();
    let indexes: Vec<_> = (0..fields.len()).collect();
    Ok(quote! {
        const _: () = {
            use ::millrace::{Data, batch};
            use ::std::option::Option::{self, Some};
            impl Data for #marker {
                type Ref<'row> = #borrowed;
                fn ty() -> Option<::millrace::Type> {
                    Some(::millrace::Type::nested(::millrace::Kind::Row, [#(<#types as Data>::ty()?.named(#names)),*]))
                }
                fn accepts(ty: &::millrace::Type) -> bool {
                    ty.kind == ::millrace::Kind::Row
                        #(&& ty.children.iter().any(|field| field.name == #names && <#types as Data>::accepts(field)))*
                }
                fn prepare(column: &mut batch::Column<'_>, check_text: bool) {
                    batch::arrange_fields(column, &[#(#names),*]);
                    #(<#types as Data>::prepare(&mut column.children[#indexes], check_text);)*
                }
                #[inline]
                fn read<'row>(column: &'row batch::Column<'row>, row: usize) -> Option<#borrowed> {
                    Some(#ident { #(#idents: <#types as Data>::read(&column.children[#indexes], row)?),* })
                }
                #[inline]
                fn write(value: Self::Ref<'_>, to: &mut batch::Builder) -> usize {
                    let bytes = 1 #(+ <#types as Data>::write(value.#idents, &mut to.children[#indexes]))*;
                    to.end_row();
                    bytes
                }
            }
        };
    })
}
