//! The Robot webservice client. It only reads.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use serde_json::value::RawValue;
use tokio::{sync::Mutex, time::Instant};

use super::{
    Error,
    http::{self, Reply},
};
use crate::{
    config::{Settings, secret::Login},
    model::hetzner::{Api, Item, Kind, RobotServer},
};

const HOUR: Duration = Duration::from_secs(3600);
/// Three failed logins in this time block the host.
const LOGIN_WINDOW: Duration = Duration::from_secs(600);

/// What must outlive a client: refused logins and spent quota.
///
/// The lock is held across each request, so a bad login is never in flight twice.
#[derive(Clone, Default)]
pub struct RobotLimits(Arc<Mutex<Limits>>);

#[derive(Default)]
struct Limits {
    refused: Vec<Refusal>,
    paused_until: Option<Instant>,
    /// A kind's list and its single reads share one quota.
    sent: HashMap<Kind, VecDeque<Instant>>,
}

struct Refusal {
    login: Login,
    at: Instant,
    /// A 403 may mean a wrong password, and also comes as a spent quota is refilled.
    is_certain: bool,
}

/// Three quarters of Robot's hourly quota; the account has other users.
fn allowance(kind: Kind) -> usize {
    match kind.about().api {
        Api::Robot { reads_an_hour } => reads_an_hour * 3 / 4,
        Api::Cloud => 0,
    }
}

impl Limits {
    fn admit(&mut self, login: &Login, kind: Kind) -> Result<(), Error> {
        self.refused
            .retain(|refusal| refusal.is_certain || refusal.at.elapsed() < LOGIN_WINDOW);
        match self.refused.iter().find(|refusal| refusal.login == *login) {
            Some(refusal) if refusal.is_certain => return Err(Error::BadLogin),
            Some(refusal) => {
                let pause = LOGIN_WINDOW.saturating_sub(refusal.at.elapsed());
                return Err(Error::DoubtedLogin(pause));
            }
            None => {}
        }
        let now = Instant::now();
        let sent = self.sent.entry(kind).or_default();
        sent.retain(|&at| now < at + HOUR);
        let is_spent = sent.len() >= allowance(kind);
        let quota = if is_spent {
            sent.front().map(|&oldest| oldest + HOUR)
        } else {
            None
        };
        match quota.max(self.paused_until).filter(|&until| now < until) {
            Some(until) => Err(Error::RobotQuota(until - now)),
            None => {
                sent.push_back(now);
                Ok(())
            }
        }
    }

    fn note_refusal(&mut self, login: &Login, is_certain: bool) {
        self.refused.push(Refusal {
            login: login.clone(),
            at: Instant::now(),
            is_certain,
        });
    }
}

pub struct Robot {
    http: reqwest::Client,
    base_url: String,
    login: Login,
    quota_pause: Duration,
    limits: RobotLimits,
}

impl Robot {
    pub fn new(settings: &Settings, login: Login, limits: RobotLimits) -> Result<Self, Error> {
        let base_url = settings.robot_endpoint.0.clone();
        let http = http::client(&base_url, settings.request_timeout.0, |builder| builder)?;
        Ok(Self {
            http,
            base_url,
            login,
            quota_pause: settings.robot_rate_limit_wait.0,
            limits,
        })
    }

    /// Tries a new login, unless one more failure could block the host.
    pub async fn check_login(&self) -> Result<(), Error> {
        let second_last_failure = self
            .limits
            .0
            .lock()
            .await
            .refused
            .iter()
            .rev()
            .nth(1)
            .map(|refused| refused.at);
        match second_last_failure.and_then(|at| LOGIN_WINDOW.checked_sub(at.elapsed())) {
            Some(wait) => Err(Error::RobotQuota(wait)),
            None => self.list::<RobotServer>().await.map(drop),
        }
    }

    pub async fn list<T: Item>(&self) -> Result<Vec<T>, Error> {
        // An account without servers answers 404.
        let Some(reply) = self.get(T::KIND, &format!("/{}", T::ABOUT.key)).await? else {
            return Ok(Vec::new());
        };
        let items: Vec<&RawValue> = reply.decode()?;
        Ok(items
            .into_iter()
            .filter_map(|json| T::deserialize(json).ok())
            .collect())
    }

    /// `None` is proof that the account has no such item.
    pub async fn find<T: Item>(&self, id: T::Id) -> Result<Option<T>, Error> {
        let reply = self
            .get(T::KIND, &format!("/{}/{id}", T::ABOUT.key))
            .await?;
        reply.map(|reply| reply.decode()).transpose()
    }

    async fn get(&self, kind: Kind, path: &str) -> Result<Option<Reply>, Error> {
        let mut limits = self.limits.0.lock().await;
        limits.admit(&self.login, kind)?;
        let Login { user, password } = &self.login;
        let request = self.http.get(format!("{}{path}", self.base_url));
        let reply = http::send(request.basic_auth(user.expose(), Some(password.expose()))).await?;
        let status = reply.status;
        let reply = reply.checked();
        let code = reply.as_ref().err().and_then(Error::code);
        match (status, code) {
            (401, _) => {
                limits.note_refusal(&self.login, true);
                Err(Error::BadLogin)
            }
            (403, Some("RATE_LIMIT_EXCEEDED")) | (429, _) => {
                limits.paused_until = Some(Instant::now() + self.quota_pause);
                Err(Error::RobotQuota(self.quota_pause))
            }
            (403, _) => {
                limits.note_refusal(&self.login, false);
                Err(Error::DoubtedLogin(LOGIN_WINDOW))
            }
            (_, Some("RESET_NOT_AVAILABLE")) if kind == Kind::RobotPower => Ok(None),
            _ if reply.as_ref().is_err_and(Error::proves_absence) => Ok(None),
            _ => reply.map(Some),
        }
    }
}
