//! Runs a page's drawing instructions and keeps only where each character lands.

use hayro_interpret::font::{self, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::object::{self, Array, Dict};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};

use super::rows::Glyph;

/// A dense page has about 10,000; the rest of a page with more is left out.
const PAGE_LIMIT_GLYPHS: usize = 100_000;
/// hayro gives every glyph on a square of this side.
const UNITS_PER_EM: f64 = 1000.0;

/// What one page draws.
#[derive(Default)]
pub struct Drawn {
    /// By the direction of their baseline, in quarter turns, and turned upright.
    glyphs: [Vec<Glyph>; 4],
    bounds: Rect,
    pub has_image: bool,
}

impl Drawn {
    pub fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let settings = InterpreterSettings {
            render_content: RenderContent::PAGE,
            ..InterpreterSettings::default()
        };
        let upright = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(upright, bounds, cache, page.xref(), settings);
        let mut drawn = Self {
            bounds,
            ..Self::default()
        };
        interpret_page(page, &mut context, &mut drawn);
        drawn
    }

    /// The text that runs the way most of it does, which leaves out stamps in the margin.
    pub fn into_glyphs(self) -> Vec<Glyph> {
        self.glyphs
            .into_iter()
            .rev()
            .max_by_key(Vec::len)
            .unwrap_or_default()
    }

    fn place(&mut self, glyph: &font::Glyph<'_>, transform: Affine) {
        let [a, b, ..] = transform.as_coeffs();
        let turns = libm::atan2(b, a) / std::f64::consts::FRAC_PI_2;
        let is_slanted = (turns - turns.round()).abs() > 0.05;
        if is_slanted || !self.bounds.contains(transform * Point::ZERO) {
            return;
        }
        let turned = Affine::rotate(-turns.round() * std::f64::consts::FRAC_PI_2) * transform;
        let [across, _, _, down, x, y] = turned.as_coeffs();
        let (advance, font) = match glyph {
            font::Glyph::Outline(glyph) => (glyph.advance_width(), glyph.identifier().font_key()),
            font::Glyph::Type3(glyph) => (glyph.advance_width(), 0),
        };
        let text = match glyph.as_unicode() {
            Some(BfString::Char(character)) => character.to_string(),
            Some(BfString::String(text)) => text,
            None if matches!(glyph, font::Glyph::Type3(_)) => tex_character(glyph.char_code()),
            None => char::REPLACEMENT_CHARACTER.to_string(),
        };
        let glyph = Glyph {
            text,
            left: x as f32,
            right: (x + across * f64::from(advance.unwrap_or(500.0))) as f32,
            baseline: y as f32,
            size: (down.abs() * UNITS_PER_EM) as f32,
            font: font as u32,
        };
        let glyphs = &mut self.glyphs[(turns.round() as i32).rem_euclid(4) as usize];
        if glyph.size.is_normal() && glyph.right.is_finite() && glyphs.len() < PAGE_LIMIT_GLYPHS {
            glyphs.push(glyph);
        }
    }
}

/// TeX's bitmap fonts name no characters, but keep ASCII in its place and ligatures below it.
fn tex_character(code: u32) -> String {
    const LIGATURES: [&str; 5] = ["ff", "fi", "fl", "ffi", "ffl"];
    match code {
        11..=15 | 27..=31 => LIGATURES[(code % 16 - 11) as usize].to_owned(),
        32..=126 => char::from(code as u8).to_string(),
        _ => char::REPLACEMENT_CHARACTER.to_string(),
    }
}

impl<'a> Device<'a> for Drawn {
    // Invisible text is kept: it is how a scan carries its recognised words.
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            self.place(glyph, props.transform * glyph.transform());
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_image = true;
    }

    // TeX draws the underscores of addresses as short rules, right after the letter before.
    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, _: &DrawMode) {
        let Some(last) = self.glyphs[0].last().filter(|_| path.elements().len() <= 6) else {
            return;
        };
        let rule = props.transform.transform_rect_bbox(path.control_box());
        let ems = |length: f64| length as f32 / last.size;
        if (0.2..0.7).contains(&ems(rule.width()))
            && ems(rule.height()) < 0.1
            && (0.0..0.13).contains(&ems(rule.x0 - f64::from(last.right)))
            && ems(rule.y1 - f64::from(last.baseline)).abs() < 0.15
        {
            let (left, right) = (rule.x0 as f32, rule.x1 as f32);
            let underscore = Glyph {
                text: "_".into(),
                left,
                right,
                ..*last
            };
            self.glyphs[0].push(underscore);
        }
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}

/// The addresses behind a page's clickable areas.
pub fn link_targets(page: &Page<'_>) -> Vec<String> {
    let annotations = page.raw().get::<Array<'_>>(b"Annots");
    annotations
        .iter()
        .flat_map(|annotations| annotations.filter_iter::<Dict<'_>>())
        .filter_map(|annotation| {
            annotation
                .get::<Dict<'_>>(b"A")?
                .get::<object::String<'_>>(b"URI")
        })
        .map(|target| String::from_utf8_lossy(target.as_bytes()).into_owned())
        .collect()
}
