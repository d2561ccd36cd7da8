//! Dates in tags.

use jiff::{civil, tz::Offset};

use crate::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Date {
    /// `MMDD`, as the day of a leap year.
    Yearless(i16),
    /// `YYYYMMDD`, perhaps with `HHMM` or `HHMMSS`, taken as UTC.
    Full(Timestamp),
}

impl Date {
    pub(super) fn parse(digits: &str) -> Option<Self> {
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let pair = |at: usize| digits.get(at..at + 2).and_then(|pair| pair.parse::<i8>().ok()).unwrap_or(0);
        match digits.len() {
            4 => Some(Self::Yearless(civil::Date::new(2024, pair(0), pair(2)).ok()?.day_of_year())),
            8 | 12 | 14 if digits.starts_with("20") => {
                let year = 2000 + i16::from(pair(2));
                let time =
                    civil::DateTime::new(year, pair(4), pair(6), pair(8), pair(10), pair(12), 0).ok()?;
                Some(Self::Full(Timestamp::from_unix(Offset::UTC.to_timestamp(time).ok()?.as_second())))
            }
            _ => None,
        }
    }

    pub(super) fn instant(self) -> Option<Timestamp> {
        match self {
            Self::Yearless(_) => None,
            Self::Full(instant) => Some(instant),
        }
    }

    /// The last time that a day without a year came round, up to `end`.
    pub(super) fn last_until(self, end: Timestamp) -> Option<Timestamp> {
        let Self::Yearless(day) = self else { return None };
        let day = civil::date(2024, 1, 1).with().day_of_year(day).build().ok()?;
        let year: i16 = end.date().get(..4)?.parse().ok()?;
        let of = |year| Self::parse(&format!("{year}{:02}{:02}", day.month(), day.day()))?.instant();
        [year, year - 1].into_iter().filter_map(of).find(|it| *it <= end)
    }

    pub(super) fn placeholder(self) -> &'static str {
        match self {
            Self::Yearless(_) => "{mmdd}",
            Self::Full(_) => "{date}",
        }
    }
}
